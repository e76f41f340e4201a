// Cuts a query into the terms that `Search` in conf.py puts in the index.
var splitQuery = (query) =>
  (query.match(/[一-鿿]+|(?:(?![一-鿿])[\p{L}\p{N}_])+/gu) ?? []).flatMap((word) =>
    /[一-鿿]/.test(word) && word.length > 3
      ? Array.from({ length: word.length - 2 }, (_, at) => word.slice(at, at + 3))
      : word,
  );

// Sphinx lets a page lack a term of under three characters, and most Chinese words have two.
window.Stemmer = function () {
  const english = new EnglishStemmer();
  this.stemWord = (word) => (/[一-鿿]/.test(word) ? word.padEnd(3, "_") : english.stemWord(word));
};

// Sphinx ranks a word in any heading as high as one in the page's title.
Scorer.score = ([, title, anchor, , score]) => {
  const query = new URLSearchParams(location.search).get("q").trim().toLowerCase();
  return score + (!anchor && title.toLowerCase().includes(query) ? 10 : 0);
};

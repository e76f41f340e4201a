"""From a question's signals to the turns that go into the prompt."""

from collections.abc import Iterable, Mapping

import numpy as np

from memory_kit.recall.records import Scores, unit
from memory_kit.recall.signals import Signals

# How many of the best turns are checked for corrections, and how many each may bring.
_CORRECTED, _CORRECTIONS = 3, 2
# A correction's nearness to the old statement, plus that to the question.
_MAY_CORRECT, _CORRECTS = 0.25, 0.6
_TERSE, _DOUBT = 25, 0.6


class Ranking:
    """The weighted signals. Turns go by their place in time."""

    def __init__(self, signals: Signals, weights: Mapping[str, float]) -> None:
        self._signals, self._weights = signals, weights
        self._index, self._line, self._turns = signals.index, signals.line, signals.turns

    def best(self, limit: int) -> list[str]:
        """The keys of the best matches, whatever their length."""
        scores = self._scores(self._weights.keys() - {"brevity", "event", "personal"})
        return self._keys(np.argsort(-scores, kind="stable")[: max(limit, 0)])

    def fitting(self, budget: int, seen: set[str], label: int) -> list[str]:
        """The keys of the most useful turns that fit a budget, oldest first."""
        costs, gists = self._turns["tokens"] + label, self._turns["gist"]
        free = np.ones(len(costs), bool)
        free[self._line.place[[n for id_ in seen for n in self._index.ids.get(id_, ())]]] = False
        if costs[free].sum() <= budget:
            return self._keys(np.flatnonzero(free))
        ranked = np.argsort(-self._scores(self._weights), kind="stable")
        missed = self._missed(ranked, free)
        missed = missed[costs[missed] <= budget // 4]  # One long turn must not shut out the rest.
        missed = missed[np.cumsum(costs[missed]) <= budget // 2]
        ranked = np.concatenate([self._corrected(ranked[:_CORRECTED]), missed, ranked])
        chosen, taken = [], set(gists[~free].tolist())
        # A pass ends at the first turn that does not fit, and then all that cannot are dropped.
        while len(ranked := ranked[costs[ranked] <= budget]):
            for passed, place in enumerate(ranked, 1):  # noqa: B007
                if gists[place] not in taken:
                    if costs[place] > budget:
                        break
                    taken.add(gists[place])
                    chosen.append(self._copy_to_show(place))
                    budget -= costs[chosen[-1]]
            ranked = ranked[passed:]
        return self._keys(sorted(chosen))

    def _missed(self, ranked: Scores, free: Scores) -> Scores:
        """What the user has said elsewhere since the first turn that was seen, best first.

        It may change what the prompt holds in words that match nothing: "Scrap that".
        """
        since, reply_unseen = np.cumsum(~free) > 0, np.append(free[1:], True)
        missed: Scores = ranked[(since & free & reply_unseen & self._turns["human"])[ranked]]
        return missed

    def _copy_to_show(self, place: int) -> int:
        """Of the times that something was said, the last, or the one at the date asked about."""
        copies, tokens = self._index.copies[self._turns["gist"][place]], self._turns["tokens"]
        if len(copies) == 1 or self._signals.values["date"][place] > 0.5:
            return place
        places = self._line.place[copies]
        return int(places[tokens[places] <= tokens[place]].max())

    def _corrected(self, best: Scores) -> Scores:
        """The best turns, each with the later ones in which its speaker may have changed it."""
        sentences, vectors = self._index.sentences.all, self._index.vectors.all
        rows = np.flatnonzero(sentences["changes"] & ~sentences["asks"])
        places = self._line.place[sentences["turn"][rows]]
        candidates, turns, found = unit(vectors[rows] - self._signals.mean), self._turns, []
        # A wrong guess wastes its tokens, so a longer turn must fit better.
        dearness = np.log(np.maximum(turns["tokens"][places] / _TERSE, 1))
        promise = self._signals.nearness[rows] - _DOUBT * dearness
        for place in best[turns["human"][best]]:
            first = turns["first"][place]
            said = (
                first + self._signals.nearness[first : first + turns["sentences"][place]].argmax()
            )
            if sentences["asks"][said]:
                continue
            fit = candidates @ unit(vectors[said] - self._signals.mean) + promise
            later = (places > place) & (turns["speaker"][places] == turns["speaker"][place])
            likely = np.flatnonzero(later & (fit > _MAY_CORRECT))
            for row in likely[np.argsort(-fit[likely])][:_CORRECTIONS]:
                # A sure one goes first, so that room for one turn gives the fact that holds.
                found.append((place, places[row], fit[row] > _CORRECTS))
        order = []
        for place in best:
            order += [new for old, new, sure in found if old == place and sure]
            order += [place, *(new for old, new, _ in found if old == place)]
        return np.array(order, int)

    def _scores(self, signals: Iterable[str]) -> Scores:
        zero = np.zeros(len(self._index))
        return sum(
            (self._weights[name] * self._signals.values[name] for name in sorted(signals)), zero
        )

    def _keys(self, places: Iterable[int]) -> list[str]:
        return [self._index.keys[self._line.order[place]] for place in places]

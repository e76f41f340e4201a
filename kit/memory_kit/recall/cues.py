"""The English and Chinese words that say who is meant, and that something happened or changed."""

import re

ME = re.compile(r"\b(i|me|my|mine)\b|我", re.IGNORECASE)
# "Can you tell me" is politeness, and says nothing of who spoke.
YOU = re.compile(
    r"(?<!\bcan )(?<!ould )(?<!will )\byou\b|\byour\b|(?<!请)[你您](?!能|可以)", re.IGNORECASE
)
YOU_SAID = re.compile(
    r"\b(did|had|have) you\b|\byou(?:'ve| have| had)? (?:\w+ly )?"
    r"(\w{2,30}ed|said|told|gave|wrote|sent|made|showed)\b(?<!you need)"
    r"|\byour (\w+ )?(recommendation|suggestion|advice|answer|repl|list|recipe|plan|tip|idea)"
    r"|[你您].{0,8}(推荐|建议|说|提到|告诉|给|写|列).{0,2}[的过了]",
    re.IGNORECASE,
)
OWN = re.compile(r"\b(i|my|we|our)\b|我", re.IGNORECASE)
LASTING = re.compile(
    r"\b(always|never|usually|prefer\w*|from now on|i (like|love|hate|dislike))\b"
    r"|总是|从不|一直|喜欢|讨厌|以后",
    re.IGNORECASE,
)
TIME_WORD = re.compile(
    r"\b((yester|to|mon|tues|wednes|thurs|fri|satur|sun)day|tonight|tomorrow|ago|last|next|since"
    r"|recently|weekend|weeks?|months?|years?)\b|[昨今明前][天晚年]|去年|[上下这]个?[周月]|最近|周末",
    re.IGNORECASE,
)
CHANGE = re.compile(
    r"\b(now|nowadays|these days|no longer|any ?more|instead|actually|after all|finally|new|ex"
    r"|moved|moving|relocat\w+|switch\w+|swapp\w+|chang\w+|replac\w+|upgrad\w+|traded|quit|left"
    r"|stopped|started|g[ai]ven? up|sold|cancell?ed|postponed|pushed|reschedul\w+|extended"
    r"|raised|lowered|cut|dropped|promoted|joined|became|turn(s|ed) out|correction|update[ds]?"
    r"|broke up|split up|divorced|passed away|died|rebooked|renamed|outgr\w+|went (up|down)"
    r"|migrat\w+|pulled out|got (married|engaged|rid)|put \w+ (up|back)|(up|down) to|from now on"
    r"|bought|adopted|took up|graduated|retired|increased|reduced|used to|meant|mistake"
    r"|misspoke|sorry|closed|upped|went over)\b"
    r"|搬|改|换|现在|不再|已经|其实|取消|推迟|辞|戒|新|卖|分手|[不没].{1,8}了",
    re.IGNORECASE,
)

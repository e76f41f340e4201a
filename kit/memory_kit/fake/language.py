"""How people say things in English and Chinese: word lists and patterns, with no logic.

Patterns stay strings until `text.rx` first needs them, and ignore case unless marked `(?-i:)`.
"""


def _set(words: str) -> frozenset[str]:
    return frozenset(words.split())


# Sentences and clauses

CHINESE = r"[一-鿿]"
SENTENCE_END = (
    r"[.!?;。！？；](?:(?<=[。！？；])|(?<!\bMr\.)(?<!\bMs\.)(?<!\bDr\.)(?<!\bSt\.)(?<!\bMrs\.)"
    r"(?: |(?<=[a-z]{2}.)(?=(?-i:[A-Z]|i |my |what)))|(?<=[!?])(?=[^\0-\x7f]))"
)
SPELLINGS = {
    "im": "I am", "i'm": "I am", "ive": "I have", "i've": "I have", "i'd": "I would",
    "whats": "what is", "what's": "what is", "wheres": "where is", "where's": "where is",
    "whos": "who is", "who's": "who is", "hows": "how is", "how's": "how is",
    "it's": "it is", "she's": "she is", "he's": "he is", "name's": "name is",
    "you're": "you are", "we're": "we are", "dont": "do not", "don't": "do not",
    "doesnt": "does not", "doesn't": "does not", "isn't": "is not", "cant": "can't",
    "cannot": "can't", "wanna": "want to", "whens": "when is", "when's": "when is",
    "u": "you", "ur": "your", "pls": "please", "fav": "favourite", "wat": "what",
    "hes": "he is", "shes": "she is",
}  # fmt: skip
WH = "what|where|who|when|which|why|how"
ASKING = (
    "tell|show|list|remind|write|recommend|suggest|give|explain|describe|compose|plan|say|help"
    "|translate|summari[sz]e"
)
DOING = (
    "book|reserve|cancel|search|find|look|check|get|convert|calculate|compute|add|multiply|divide"
    "|send|email|save|store|set|update|delete|remove|forget|order|buy|pay|create|make|schedule"
    "|turn|play|keep|include|extend|use|answer|reply|respond|focus|be|do not|always|never|extract"
    "|put"
)
_VERBS = (
    r"(?:lives?|living|works?|likes?|loves?|hates?|dislikes?|prefers?|enjoys?|moved|am|is|has|have"
    r"|allergic|do not|does not|can'?t eat|stud(?:y|ies)|speaks?|owns?|wants?|needs?|teach)\b"
)
_NEW_PERSON = r"(?-i:[A-Z]\w+(?: [A-Z]\w+)?) (?:is|lives|likes|works) "
CLAUSE_BREAK = (
    r"[ ,:，](?:(?:(?<=,) ?(?:and |but |so )?|(?<= )(?:and|but|so|[-—&]) )(?=(?:also |now |then )?"
    rf"(?:(?:i|im|my|we|you|your|he|she|the user|please|can|could|do|does|whats|{WH}|{ASKING}"
    rf"|{DOING})\b|{_VERBS}|{_NEW_PERSON}))|(?<=:) (?={_NEW_PERSON})"
    r"|(?<=，)|(?<=,)(?=[^\0-\u2fff]))"
)
# People who type fast leave the commas out, but "if I live…" is no new statement.
RUN_ON = rf" (?=i {_VERBS}|i'?m |my name is|what(?:'?s| is) my|where do i)|但是|可是"
SUBORDINATE = (
    rf"\b(?:if|unless|whether|suppose|imagine|pretend|wish|thinks?|thought|said|says|that|{WH}"
    r"|do|did|can|should|am|maybe|saying|know|because)\b|^(?:假如|如果|要是|假设)"
)
SUPPOSING = r"(?:if|suppose|imagine|pretend|i wish)\b|假如|如果|要是|假设"
REMEMBER = r"\b(?:remember|note|keep in mind|do not forget)\b(?! (?:my \w+$|me|wh))|记住|记一下"
OPENER = (
    r"(?:(?:(?:(?:hi|hello|heya?|hiya|yo)(?: there| again)?|good (?:morning|afternoon|evening)|oh"
    r"|ok|okay|well|so|and|but|also|actually|btw|by the way|anyway|please|yes|yeah"
    r"|no(?! longer| known)|oops|lol"
    r"|sorry|wait|thanks|thank you|fyi|now|then|correction|just so you know|these days"
    r"|(?:(?:can|could) you (?:please )?)?(?:remember|note(?= that|:)|keep in mind|do not forget)"
    r"(?: that| this)?)\b|你好|您好|嗨|对了|其实|另外|还有|不对|谢谢|好的|请问|请|现在"
    r"|(?:帮我)?(?:记住|记一下))[ ,，:：!-]*)+"
)
GREETING = r"(?:hi|hello|hey|good (?:morning|afternoon|evening))\b|你好|您好|嗨"
THANKS = r"\bthanks?\b|\bthx\b|谢谢|多谢"
FAREWELL = r"\b(?:bye|goodbye|see you|good night)\b|再见"
HOW_ARE_YOU = r"how are you|how is it going|what is up|你好吗|最近怎么样|^吗$"
SMALL_TALK = (
    r"(?:(?:(?:nice|lovely|great) (?:weather|day)(?: today)?"
    r"|that is|that's|that|it is|sounds?|very|so|really|a lot|much|you|cool|great|nice|good"
    r"|fine|perfect|awesome|lovely|interesting|lol|haha|hmm|sure|right|got it|i see|never ?mind"
    r"|to meet you|too|bye|goodbye|see you|later|night|cheers|thx|for (?:the|your) help"
    r"|nothing to remember yet|好|嗯|哈|啊|呀|了|你|的|太|很|不错|再见|算了|明白|知道|暂无要点)"
    r"[ ,]*+)*+$|how are you|how is it going|what is up|吗$|最近怎么样"
)
QUESTION = (
    rf"(?:{WH}|{ASKING}|(?:am|do|did|can|could|should|would|will|have) (?:i|you|we)"
    r"|(?:is|are|was|does|will) (?:my|it|there|the|you|he|she|(?-i:[A-Z])\w+)|any)\b"
)
QUESTION_ZH = (
    r"什么|哪|谁|多少|多大|几[岁点个号天]|怎么|如何|啥|是否|是不是|有没有|[吗呢]$"
    r"|告诉我|推荐|建议|写[一首个]|讲[一个]|总结"
)
POLITE = (
    r"(?:(?:can|could|would|will) you (?:please )?|i (?:want|need|would like) (?:you )?to "
    r"|let's |(?:你能|能不能|可以|麻烦你?)?(?:帮我|给我|替我)|我(?:想要?|要))"
)
REQUEST = (
    rf"(?:{POLITE})?(?:(?:{DOING})\b|预[订定]|订|查|搜|取消|发送?|计算|换算|把|将|设置|删除|保存)"
    r"|(?:i|we) (?:need|want|would like) (?:an?|somewhere) |帮我"
)

# Facts

RELATIONS = (
    "wife|husband|partner|sister|brother|mother|father|mum|mom|dad|son|daughter|friend|boss|dog"
    "|cat|colleague|girlfriend|boyfriend|parents|kids|children|aunt|uncle|cousin|neighbou?r"
    "|grand(?:mother|father|ma|pa)|manager|teacher|doctor|roommate|pet|niece|nephew"
)
RELATIONS_ZH = (
    "妻子|老婆|太太|丈夫|老公|爱人|[表堂老]?[姐妹哥弟妈爸舅叔姑爷奶]{1,2}|母亲|父亲|儿子|女儿"
    "|[男女]?朋友|[男女室]友|同事|同学|老板|老师|邻居|孩子|父母|外[公婆]|阿姨|狗|猫"
)
SAME_RELATION = {
    f"my {word}": words
    for words in (
        "mother mum mom 妈妈 妈 老妈 母亲", "father dad 爸爸 爸 老爸 父亲", "wife 妻子 老婆 太太",
        "husband 丈夫 老公", "kids children", "boss manager", "姐姐 姐", "妹妹 妹", "哥哥 哥",
        "弟弟 弟", "女朋友 女友", "男朋友 男友",
    )
    for word in words.split()
}  # fmt: skip
# A pronoun, and a relative whom it cannot mean.
WRONG_GENDER = (
    r"(?:he|his|他) .*(?:wife|sister|mother|m[uo]m|daughter|girl|aunt|niece|[妻婆姐妹妈母女姨])"
    r"|(?:she|her|她) .*(?:husband|brother|father|dad|son|boy|uncle|nephew|[夫公哥弟爸男]|儿子)"
)
PRONOUN = r"(?:s?he|his|her)\b|[他她]"
RELATIVE = rf"\b(?:my|user's|i have an?) ({RELATIONS})\b|(?:我|用户)(?:的|有一?个)?({RELATIONS_ZH})"
LOST_APOSTROPHE = rf"(?<=\bmy )({RELATIONS})s(?= (?:name|age|job|birthday|fav|phone|email|address))"
_PROPER = r"(?-i:[A-ZÀ-Þ][\w-]+(?: [A-ZÀ-Þ][\w-]+)?)"
SUBJECT = (
    r"(?:(?:my|our|your|(?:the )?user's) "
    rf"(?P<relation>(?:best |older |younger |little |big )?(?:{RELATIONS}))\b"
    rf"(?:,? (?P<called>{_PROPER}),?)?"
    r"|(?P<user>i|we|my|our|(?:the )?(?:current )?(?:user|customer|traveller|traveler))\b"
    rf"|(?P<you>your?)\b|(?P<pronoun>he|she|his|her|they|their)\b|(?P<person>{_PROPER}))"
    r"(?P<owns>'s)? "
)
SUBJECT_ZH = (
    rf"(?:(?:我|你|用户)的?(?P<relation>{RELATIONS_ZH})|(?P<you>你)"
    rf"|(?P<user>我[和跟](?:{RELATIONS_ZH})|我们?|用户)"
    r"|(?P<pronoun>[他她它])|(?P<person>[小老][一-鿿]|[A-Za-z]+ ?"
    r"|[张王李赵刘陈杨黄周吴][一-鿿]{1,2}?(?=住|对|喜|不|是|的)))(?P<owns>的)?"
)
POSSESSIVES = _set("my our your his her their")
ADVERBS = _set(
    """really also still now currently just recently actually absolutely severely always remotely
    anymore lol haha tbh"""
)
ADVERBS_ZH = (
    r"^(?:现在|目前|也|还|很|非常|特别|超级?|已经|刚刚?|最近|其实|一直|比较|而且|并且|但是?"
    r"|上个?[周月](?=搬)|[去今]年(?=搬)|昨天(?=搬))+"
)
NEGATION = (
    r"(?:^|(?<=^am )|(?<=^is )|(?<=^are )|(?<=^have ))(?:(?:do|does) not|no longer|not|never"
    r"|used to|can't(?= eat)) |^(?:不再|不)|不再?(?=过敏)"
)
NEGATING = _set("not no never used can't")
_BE = "(?:(?:am|is|are|ha(?:ve|s) been) )?"
DIETS = "vegetarian|vegan|pescatarian|gluten-free|lactose intolerant|halal|kosher"
_JOB = (
    r"\w+(?:er|or|ist|ian|ant|ect|yst)|nurse|chef|cook|student|pilot|judge|coach|vet|agent"
    r"|mechanic|dev|ceo|guide"
)
_NO_JOB = (
    r"(?!.*\b(?:(?:grand)?(?:mo|fa|bro)ther|sister|daughter|beginner|drinker|eater|lover|smoker"
    r"|sleeper|member|customer|user|owner|stranger|visitor|tourist|travell?er|vegetarian)"
    r"(?: in |$))"
)
_IS_A_WORKER = rf"(?:am|is|are) {_NO_JOB}(an? (?:\w+ ){{0,2}}?(?:{_JOB}))"
# Only a list tells "going to oslo" from "going to cook", or "visit Peru" from "visit Anna".
_PLACES = _set(
    """amsterdam athens bangkok barcelona beijing berlin boston brussels budapest cairo chicago
    copenhagen delhi dubai dublin edinburgh helsinki hong.kong istanbul kyoto lima lisbon london
    los.angeles madrid milan mumbai munich new.york osaka oslo paris porto prague rome
    san.francisco seoul shanghai singapore stockholm sydney tokyo toronto venice vienna zurich
    argentina australia brazil canada china egypt england france germany greece iceland india
    ireland italy japan kenya korea mexico morocco norway peru poland portugal scotland spain
    sweden switzerland thailand vietnam"""
)
PLACES = "|".join(sorted(_PLACES))
_PLACES_ZH = (
    "[北南]京|上海|天津|重庆|深圳|成都|武汉|西安|香港|台[湾北]|[河湖][南北]|[山广][东西]|[江陕]西"
    "|[云海]南|四川|江苏|浙江|安徽|福建|辽宁|吉林|黑龙江|甘肃|新疆|东北|日本|[^外].?[州省市县国]"
)
_MONTH = (
    "(?:january|february|march|april|may|june|july|august|september|october|november|december"
    "|jan|feb|mar|apr|jun|jul|aug|sept?|oct|nov|dec)"
)
_DAY = "(?:mon|tues|wednes|thurs|fri|satur|sun)day"
# When something happened is no part of a home or a workplace.
WHEN = (
    rf",? (?:(?:on|in|back in|last|this|next|until|from|at) (?:the )?(?:\d|(?:{_DAY}s?|{_MONTH}"
    r"|week(?:end)?s?|month|year|spring|summer|autumn|winter|night|moment)\b(?! (?-i:[A-Z])))"
    r"(?!\d* (?-i:[A-Z]\w+ [A-Z]))|yesterday|today|tomorrow|(?:a few|\w+) \w+ ago).*"
)
_SOON = (
    r"下个?(?:月|周|星期).??|明[天年]|后天|周末|[春夏秋冬]天"
    r"|[\d一二三四五六七八九十]+月(?:\d+[日号])?"
)
# What follows the place in a destination: "Oslo in May".
TRIP_DETAILS = r"(?:,| (?:in|on|for|with|from|at|by|next|this|to|and|tomorrow|soon)\b|（).*"
# (keywords, slot, pattern for what follows the subject). A pattern runs only if a keyword is there.
PREDICATES: tuple[tuple[str, str, str], ...] = (
    ("called named by", "name", rf"(?:{_BE}(?:called|named)|(?:go|goes) by) (.+)"),
    ("live lives living based", "home", rf"{_BE}(?:lives?|living|based) (?:in|at|on|near) (.+)"),
    (
        "moved relocated",
        "home",
        r"(?:ha(?:ve|s) )?(?:moved|relocated) (?:from .+? )?to (?!an?(?:other)? (?!.* in ))(.+)",
    ),
    (
        "from",
        "origin",
        rf"(?:(?:am|is|are|comes?) (?:an? (?:\w+|.+ (?:{_JOB})) |originally )?"
        r"|originally )from (.+)",
    ),
    ("eat eats", "avoid", r"(?:can )?eats? (.+)"),
    (
        "trip holiday vacation flying travelling traveling",
        "destination",
        rf"{_BE}(?:(?:planning|taking|going on|booked) an? (?:\w+ )?(?:trip|holiday|vacation)"
        r"|flying|travell?ing) to (?!see |meet |visit )(.+)",
    ),
    (
        "going go heading off visit travel fly",
        "destination",
        rf"{_BE}(?:(?:plan(?:ning)?|wants?|going) to |will )?"
        rf"(?:(?:go|going|heading|off|travel|fly) to|visit(?= the | (?:{PLACES})\b)) "
        rf"((?:the )?(?:{_PROPER}|{PLACES})(?:{TRIP_DETAILS})?)(?: instead| now)?$",
    ),
    ("allergic allergy", "allergy", rf"(?:{_BE}allergic|ha(?:ve|s) an allergy) to (.+)"),
    (
        "allergy allergies",
        "allergy",
        r"ha(?:ve|s) (?:an? )?(?:severe )?(?!no |an? )(.+) allerg(?:y|ies)",
    ),
    (
        "work works working",
        "job",
        rf"{_BE}work(?:s|ing)? (?:(?:at|for) .+ )?as (.+?)(?: (?:at|for|in) .+)?$",
    ),
    (
        "work works working",
        "employer",
        rf"{_BE}work(?:s|ing)? (?:as .+ )?(?:at|for) (?!night|home|\d+ )(.+?)(?: as .+)?$",
    ),
    (
        "hate hates dislike dislikes stand",
        "dislike",
        r"(?:hates?|dislikes?|can(?:'t|not) stand) (?!to (?:ask|say|admit|bother))(.+)",
    ),
    ("like likes love loves enjoy enjoys", "like", r"(?:likes?|loves?|enjoys?) (.+)"),
    ("fan", "like", rf"{_BE}a (?:big |huge )?fan of (.+)"),
    ("prefer prefers", "preference", r"prefers? (.+)"),
    ("am is are", "age", r"(?:am|is|are) (\d{1,3})(?: years old)?$"),
    ("turned", "age", r"turned (\d{1,3})(?: last \w+| today| yesterday)?$"),
    (DIETS.replace("|", " "), "diet", rf"{_BE}(?:an? )?({DIETS})$"),
    ("a an", "job", rf"{_IS_A_WORKER}(?: (?:at|in|from) .+)?$"),
    (
        "work works working a an",
        "worksite",
        rf"(?=.* in )(?:{_BE}work(?:s|ing)?(?: as .+?)?|{_IS_A_WORKER}(?<!student))"
        rf" in (?!{_MONTH}\b)({_PROPER}|{PLACES})\b",
    ),
    (
        "quit left lost stopped resigned fired laid",
        "employer",
        r"(?:ha(?:ve|s) |was |got )?(?P<ended>(?:quit|left|lost|stopped) (?:\w+ job|working)"
        r"|resigned|fired|laid off) (?:at|for|from) (.+?)(?: (?:and|to) (?-i:[a-z]).*)?$",
    ),
    ("叫", "name", r"(?:名字?)?叫做?(?![了过你他她车]|外卖)(.+)"),
    ("住 搬", "home", r"(?:家?居?住在?|(?:从.+)?搬家?[到去]了?)(?!了|过|院)(.+)"),
    ("来自", "origin", r"来自(.+)"),
    ("人", "origin", rf"是个?({_PLACES_ZH})人$"),
    ("老家", "origin", r"老家[是在](.+?)的?$"),
    ("吃", "avoid", r"能?吃(?!不|素|.*过敏)(.+)"),
    (
        "去",
        "destination",
        rf"(?=.*(?:打算|计划|准备|[要想]去|旅[行游]|出差|度假|{_SOON}))(?:打算|计划|准备)?"
        rf"(?P<when>{_SOON})?(?:打算|计划|准备|要|想)?去"
        r"(?![吃睡买看洗做找拿接跑了过]|上[班课学]|[学医公超银厕健开])"
        r"(.{2,6}?(?:（.+）)?)(?:旅[行游]|玩|出差|度假|$)",
    ),
    (
        "当 做",
        "job",
        r"(?:在.+)?[当做](?:一?[名个])?(.{0,6}(?:师|医生|员|护士|警察|经理|司机|记者))$",
    ),
    ("过敏", "allergy", r"(?:[对吃]|(?!.*[对我他她]))(.+?)(?:严重)?过敏"),
    ("工作 上班", "employer", r"在(.+?)(?:工作|上班)"),
    ("当", "employer", r"在(.{2,10})当.{0,6}[师生员士察理机者]$"),
    ("讨厌", "dislike", r"讨厌(.+)"),
    ("喜欢 爱", "like", r"(?:喜欢|喜爱|爱(?![好人]))(?!的)(.+)"),
    ("偏好", "preference", r"偏好(.+)"),
    ("岁 今年", "age", r"(?:今年|(?=.*岁))([\d一二三四五六七八九十]{1,3}) ?(?:岁|了?$)"),
    ("素", "diet", r"[是吃]?(素食主义者|素食者|素食|素)$"),
    ("是", "job", r"是(?:一?[名个位])?(.{0,8}(?:师|生|员|士|家|警察|经理|司机|记者))$"),
)
# A sentence with none of these words, and no match for the pattern, holds no fact.
FACT_WORDS = _set(
    """my our user user's customer traveller traveler he she he's she's hes shes his her call name
    this here originally hi hello hey yo calls talking speaking actually sorry oops meant not wait
    no correction"""
) | {word for words, _, _ in PREDICATES for word in words.split()} - _set("a an is are by from")
FACT_SIGNS = r"[:='] ?(?<!n')(?:(?<!')|s )| (?:is|are|comes?) (?:an? |\d|from )| by "
I_AM = r"m(?<=[ia']m) (?!(?-i:[a-z]+ing) )"  # the end of "I'm" or "am", unless a verb follows
BARE_NAME = r"(?:am|is) ([^,]+?)(?:(?:,.*)? from (.+)|,.*)?$|是(.{2,3}|[a-z ]+)$"
INTRODUCTIONS = {
    "user": r"(?:(?:you can |just |everyone |people |(?:my )?friends )?calls? me"
    r"|this is(?= (?-i:[A-Z]))|name is) (.+)|叫我(.+?)(?:就[行好]|就可以|吧|$)",
    "system": r"(?:you are (?:talking|speaking) (?:to|with)(?= (?-i:[A-Z]))|name is) (.+)",
    "memory": r"name is (.+)",
}
HELLO_FROM = r"(?:hi|hello|hey|yo)\W+(?:this is|its|it's) (\w+)$"
HERE = r"(?:(?:its|it is|this is) )?(\w+) (?:here|speaking)$"
HAS_NAMED = (
    rf"ha(?:ve|s) an? ({RELATIONS}) (?:called|named) (.+)|[养有]了?一?[只条个](.{{1,2}})叫(.+)"
)
NAME_SIGNS = r"(?:i'?m|am|it'?s|it is|user is|this is) ([\w-]+)"
NAME_CUES = ("call", " here", "go by", "goes by", " speaking", "是")
CHANGE = r"(?:change|update|set) (my .+?) to (.+)"
ATTRIBUTE = r"((?:[\w'-]+ ){0,3}?[\w'-]+) (?:is|are) (.+)|(.{1,10}?)[是叫为](.+)"
CORRECTION = (
    r"(?:it is|its|i meant?|make that) (.+?)(?: with an? \w)?(?:,? not (.+))?$|(?:应该)?是(.+)"
)
BARE_CORRECTION = r"(?:actually|sorry|oops),? ((?-i:[A-Z\d])\w*)$"
CORRECTING = r"actually|sorry|oops|^no\b|wait|i meant?|correction|, not |其实|不对|错了"
# A message with one of these may lean on the one before: a correction, or a pronoun.
LEANING = (
    "actually", "sorry", "oops", " no ", "no,", "wait", "mean", "correct", "其实", "不对", "错了",
    "他", "她", " she", " he ", " he'", " hes ", " his ", " her ",
)  # fmt: skip
VALUE_END = (
    r" (?:(?:because|since|but|so|lol|though|although|which|who|when|not|btw|by the way|anymore"
    r"|any more|these days|last (?:week|month|year)|(?:with|for) (?:my|\d+))\b.*"
    r"|(?:now|too|as well|a lot|very much|actually|please|thanks|here)(?:,.*)?$)"
)
PARTICLES_ZH = "了啦呀啊哦"
LIST_BREAK = r" ?, ?(?:and |or )?| and | or |、|(?<=.)和|以及"
VAGUE = _set(
    """much it that this them you those these to so what not no none nothing anything unknown
    你 它 这个 那个"""
) | {"my own"}
MANY = _set("like dislike allergy preference avoid")
OPPOSITES = {"like": "dislike", "dislike": "like"}
# Other names for a slot: in "my X is Y", as a key in a record, or as an argument of a tool.
SLOT_NAMES = {
    alias.replace("_", " "): slot
    for slot, aliases in {
        "name": "name username first_name full_name passenger traveller 名字 姓名",
        "home": "home city home_city current_city location town lives_in residence 城市 家 住址",
        "origin": "origin hometown 家乡 老家",
        "job": "job occupation profession job_title 工作 职业",
        "employer": "employer company workplace 公司",
        "destination": "destination 目的地",
        "age": "age 年龄",
        "diet": "diet dietary_restrictions 饮食",
        "like": "like likes interests hobby hobbies 爱好 喜好",
        "dislike": "dislike dislikes",
        "preference": "preference preferences 偏好",
        "allergy": "allergy allergies allergic_to allergen allergens 过敏 过敏原",
    }.items()
    for alias in aliases.split()
}
KEY_PREFIX = r"^(?:the )?(?:user(?:'s)? |customer |guest |passenger |known |new |current |用户的?)"
KEY_VALUE = r"(?:^|(?<=[,，:：])) ?([\w' ]{1,30}?) ?[:：=] ?([^:：=]+)(?=[,，]|$)"
# Keys and labels that only wrap what is known, and keys that are bookkeeping.
WRAPPER = (
    r"\b(?:memor(?:y|ies)|facts?|content|text|data|value|notes?|summary|profile|info|user|context"
    r"|results?|rules?|instructions?|question|problem|point|guess|saved|error)$|^$|记忆|摘要|问题"
)
BOOKKEEPING = _set("id key namespace score kind type url") | {"created at", "updated at"}
NOT_NAMES = _set(
    """a an the not no so very too just here there back home in on at off out up down over away
    with from to for into about all still also only quite sorry sure fine good great ok okay well
    bad sad happy glad mad angry hungry thirsty sleepy busy free ready late early new old young
    sick ill cold hot warm cool lost done broke rich poor tall short single alone afraid awake
    alive safe right wrong curious keen fit full open pregnant diabetic allergic blind deaf gay
    lazy crazy lonely unsure certain aware upset drunk sober stuck set game human online abroad
    tired bored excited married retired serious calm shy smart stupid dumb fat thin weak strong
    sunny rainy windy cloudy true false wet dry sore dizzy unwell unhappy overseas outside inside
    american british english french german spanish italian portuguese chinese japanese korean
    indian canadian australian brazilian mexican russian dutch irish swedish swiss greek polish
    muslim christian jewish catholic hindu buddhist monday tuesday wednesday thursday friday
    saturday sunday today tomorrow it this that he she they what who one someone nobody everyone
    me us you him her them later tonight maybe anytime when if same come stay wait
    look click sign nothing anyone
    quiet noisy loud dark nice hard crowded windy humid chilly noon night morning winter summer
    男生 女生 男的 女的 新手 新来的 认真的 中国人 素食者 这样 那样"""
)
NOT_A_NAME_ENDING = r"(?:ing|ed|ful|ous|less|able|ible|ive|ish|ic|ly|ent|[的人了])$|\d"

# Questions

ABOUT_THE_MODEL = (
    r"who are you|what are you$|what can you do|your name|are you (?:an?|real)|你是谁|你叫什么"
    r"|^help(?: me)?$"
)
EVERYTHING = (
    r"(?:know|remember|learned|tell me|everything|told you) (?:\w+ ){0,3}about|my (?:profile|info)"
    r"|remember me|what do you (?:know|remember)$|(?:知道"
    r"|记得|了解).*(?:什么|哪些|多少)(?:信息|事)?$"
    r"|关于我|记得我吗"
    r"|what (?:did|have) (?:i|we) (?:tell you|told you"
    r"|talk(?:ed)? about)(?: so far)?$"
)
UNSKIMMABLE = rf"{EVERYTHING}|\b{PRONOUN}|[他她]"
EARLIER_MESSAGE = (
    r"what did i (?:just |first |last )?(?:say|ask)(?: you)?(?: first| last| before)?$"
    r"|my (?:first|last|previous) (?:message|question)|first thing i|我(?:刚才|刚刚)[说问]"
    r"|我的?第一[句个条]"
)
SLOT_QUESTIONS = (
    (
        "name",
        r"\b(?:my|his|her|user's|\w+'s) name\b|\bcalled$|call me$|who (?:am i|i am|is my|is \w+$)"
        r"|名字|叫|是谁",
    ),
    ("allergy", r"allerg|过敏"),
    (
        "avoid allergy diet",
        r"\bavoid\b|(?:not|can't|can)(?: i| my \w+)? eat|do i eat|忌口|不吃|能吃",
    ),
    (
        "destination",
        r"\b(?:where|wh\w+ (?:city|country))\b(?! should| can).*"
        r"\b(?:go|going|travel\w*|fly\w*|head\w+|trip|visit\w*|off to)\b(?! to \w| from)"
        r"|my destination|(?<!该)去哪|目的地",
    ),
    ("origin", r"^where .* from$|\bhometown|(?:am i|i am|come) from|来自|哪里人|家乡|老家"),
    (
        "home",
        r"^(?:.*(?:know|remember|me) )?(?:where(?! should)|wh\w+ (?:city|town|country)"
        r"|do|does|am|is) .*"
        r"\b(?:lives?|living|based)\b|(?:what|where) is my (?:home|city|location)"
        r"|(?:city|town) am i in$|住在?(?:哪|什么)|住在.*吗|家在哪",
    ),
    ("employer worksite", r"(?:where|who) .* works?\b|\bemployer|my company|在哪.*(?:工作|上班)"),
    (
        "job employer",
        r"\b(?:job|occupation|profession)\b|for (?:a living|work)|what (?:do i|does .+) do$"
        r"|work as|职业|什么工作|工作是|做什么的",
    ),
    ("age", r"how old|my age|多大|几岁|年龄"),
    ("diet", rf"\bmy diet|^(?:am|is) .*(?:{DIETS})|吃素|素食"),
    ("dislike", r"\b(?:hates?|dislikes?|not(?: i)? like)\b|讨厌|(?<!喜)不喜欢"),
    (
        "like preference",
        r"\b(?:do|does) (?!you|not)(?:\w+ ){1,3}(?:like|love|enjoy)\b|(?:what|things) i like"
        r"|\bmy (?:likes|hobb|interests)|喜欢(?!的)|爱好|爱吃",
    ),
    ("preference like", r"\bprefer(?:s|ences?)?\b|偏好"),
)
YES_OR_NO = (
    r"(?:am|is|are|do|does) (?!you\b|.*\bany)|(?!.*(?:什么|哪|谁|知道|记得|多)).*(?:吗|是不是)"
)
PERSONAL = (
    r"\b(?:i|my|we|our|mine|myself|user)\b|(?:about|remember|know|call) me\b|(?<![帮给诉])我|用户"
)
BARE_TOPIC = r"(?:(?:any|my) )?([a-z]+|[^\0-\x7f我你]{2,3})$"
SOMEONE_ELSE = rf"\b(?:s?he|they) |(?<!with )\bmy (?:{RELATIONS})\b|[他她]|^我的?(?:{RELATIONS_ZH})"
OWNED = r"(?:what|when|where|who|which) (?:is|are|was) my ([\w' -]+)$|我的(.{1,10}?)是"
GOING = (
    r"\b(?:go(?:ing)?|fly(?:ing)?|flight|travel\w*|sail\w*|driv\w+|head\w+|trip|off) to\b|\bvisit"
)
CREATIVE = (
    r"\b(?:write|compose|poem|story|joke|recommend|suggest|advi[cs]e|explain|translate|plan|help"
    r"|should|why|ideas?|tips?|how (?:do|can|to))\b|写|诗|笑话|故事|推荐|建议|翻译|解释|为什么"
)
STOP_WORDS = _set(
    """a an the i me my mine we our us you your he she it its they them his her their this that
    these those is am are was were be been do does did have has had will would can could should
    to of in on at for from with by about as and or but if so not no what where who when which why
    how please tell say said know again there here any some much many like get give show user
    return returns given tool use using just now today tomorrow current currently want need
    one up into s very really also called general advance"""
)
STOP_WORDS_ZH = (
    r"什么|怎么样|怎么|如何|哪里|哪儿|多少|时候|请问|帮我|给我|一下|告诉|知道|记得|用户|今天|明天"
    r"|现在|指定|某个|获取|返回|一[个张间]|[我你他她的了吗呢吧啊是在有要想哪谁几请把和]"
)
# Words that mean the same when matching a request to a tool, or a question to a sentence.
SYNONYMS = {
    "weather": "forecast rain raining sunny temperature 天气 气温 下雨",
    "search": "google web internet online 搜索 搜 上网",
    "book": "reserve reservation 预订 预定 订",
    "flight": "fly flying flies plane 航班 机票 飞",
    "hotel": "酒店 旅馆 宾馆",
    "convert": "exchange conversion 换算 兑换 换成 转换 汇率",
    "currency": "usd eur jpy gbp cny euros dollars yen 货币 美元 欧元 日元 人民币",
    "add": "plus sum + 相加 加",
    "multiply": "times product * × 乘",
    "divide": "divided 除以",
    "calculate": "calculator compute arithmetic math 计算",
    "cancel": "取消",
    "translate": "translation 翻译",
    "file": "文件",
    "send": "发送",
    "email": "mail 邮件",
    "delete": "remove forget erase drop clear wipe 删除 删掉 忘记",
    "time": "clock 几点 时间",
    "price": "cost fare 价格 多少钱",
    "go": "going travel travelling traveling heading",
    "favourite": "favorite",
    "colour": "color",
}

# Summaries

SUMMARY_REQUEST = (
    r"(?:^|[.!?:>\n,] ?|\b(?:please|you|to|and|now|then|briefly) )(?:summari[sz]e|sum up|recap"
    r"|condense|compress|distill?|(?:create|write|make|give|extend|update|produce|provide|generate"
    r"|revise|rewrite|merge|fold)\b[^.\n:]{0,60}\bsummary)\b|(?:^|\n)summary: ?$|\bsummari[sz]er\b"
    r"|(?:^|[请我。，\n])(?:简要|简单)?(?:总结|概括)(?![:：])"
    r"|(?:生成|更新|扩展|扩充|写|创建).{0,15}摘要"
    r"|(?:对话|内容|以上).{0,6}(?:总结|概括)[一成为。]"
)
CONVERSATION = r"conversation|chat|messages|history|dialog|above|summary|对话|聊天|摘要"
SUMMARY_LABEL = r"(?:summar|摘要|总结)[^.:：。\n]{0,50}[:：]\s{0,4}((?:[^\n]+\n?)*)"
SPEAKER = r"(?m)(?:^|(?<=: ))(human|user|ai|assistant|system|tool|用户|助手)[:：] ?"
RECALLED_REPLY = r"(?m)^(?:[-*] )?(?:\[[^]\n]{1,40}\] )?(?:ai|assistant|助手)[:：] ?(.*)"
ROLES = {"human": "user", "用户": "user", "ai": "assistant", "助手": "assistant"}

# Tools

ABOUT_MEMORY = (
    r"user|profile|memor|remember|recall|fact|prefer|customer|note|(?:\b|_)(?:my|me|name$)"
    r"|用户|记忆|记住|偏好"
)
SAVING = r"(?:save|remember|store|update|set|add|record|note|manage|upsert|put|write|memori[sz]e)\b"
ACTING = r"(?:book|reserve|cancel|send|delete|remove|forget|order|buy|pay|create|transfer)\b"
SEARCH_OPENER = (
    rf"^(?:{POLITE})?(?:(?:search|look up|look|google|find out|find)"
    r"(?: (?:on )?the (?:web|internet)"
    r"| online)?(?: for| about)?:? |(?:上网)?(?:搜索|搜|查询|查找|查)(?:一下)?)"
)
# What an argument is for, by the words of its name. The first match wins.
ARGUMENT_KINDS = (
    ("query", r"\b(?:query|q|question|keywords?|search)\b"),
    ("expression", r"expr|formula"),
    ("reply", r"\b(?:answer|response|reply|summary)\b"),
    ("slot", r"^(?:key|field|attribute)$"),
    ("value", r"^value$"),
    ("text", r"\b(?:facts?|memory|memories|content|text|note|message|body|info|task|item)\b"),
    ("date", r"\b(?:date|day|when|check ?in|check ?out|birthday|deadline)\b"),
    ("time", r"\btime$"),
    ("email", r"mail"),
    ("code", r"\b(?:id|code|number|ref|reference)$"),
    ("source", r"\b(?:from|source|origin|src|base|departure)\b"),
    ("target", r"\b(?:to|target|destination|dest|dst|recipient|arrival)\b"),
    ("path", r"path|\bfile(?: ?name)?s?$"),
    ("place", r"\b(?:city|cities|location|place|country|town|region|where)\b|城市|地点"),
)
_WORD = r"(?!(?:i|im|my|we|and|or|to|from|in|on|for|at|please|right|stay)\b)[a-zà-ÿ][\w'-]*"
ON_A_FILE = rf"(?:{POLITE})?(read|open|delete|remove|删除) ?[\w./~-]*\w\.[a-z]{{2}}"
# Values that a request can hold. Earlier kinds claim their text first.
VALUES = (
    ("quoted", r"[\"“「]([^\"”」]{1,300})[\"”」]|(?<!\w)'([^']{1,300})'(?!\w)"),
    ("email", r"(?a)([\w.+-]{1,64}@[\w-]+(?:\.[\w-]+)+)"),
    ("path", r"(?a)(?<![\w./~-])([\w./~-]*\w\.(?-i:[a-z][a-z\d]{1,4}))\b"),
    (
        "date",
        rf"(\d{{4}}-\d\d-\d\d|\b\d\d?(?:st|nd|rd|th)? (?:of )?{_MONTH}\b(?: \d{{4}})?"
        rf"|\b{_MONTH} \d\d?(?:st|nd|rd|th)?\b(?:,? \d{{4}})?|(?:\d{{4}}年)?\d\d?月\d\d?[日号]"
        rf"|\b(?:today|tomorrow|tonight|(?:next )?{_DAY})\b"
        r"|今天|明天|后天)",
    ),
    ("time", r"(\d\d?:\d\d(?: ?[ap]m)?|\d\d? ?[ap]m\b)"),
    ("code", r"(?a)\b((?-i:[A-Z]{1,6})[-_]?\d[\w-]*|[a-z]+[-_]\d+)\b"),
    (
        "number",
        r"((?<![\d)])-?\d+(?:,\d{3})*(?:\.\d+)?|\b(?:one|two|three|four|five|six|seven|eight|nine"
        r"|ten)\b|[一两二三四五六七八九十](?=[晚天人位张间]|个人))",
    ),
    ("name", rf"^({_PROPER})(?=, \0)"),
    (
        "name",
        r"(?<!^)(?<![.?!] )(?<![A-Za-z'])(?!I\b)"
        r"((?-i:[A-ZÀ-Þ](?:(?!'s\b(?! [A-Z]))[A-Za-zà-ÿ'-])*"
        r"(?: (?!I\b)[A-Z][A-Za-zà-ÿ-]*)*))",
    ),
    ("name", rf"\b({PLACES})\b"),
    ("name", rf"\b(?:in|to|from|for|at|of|about|into|and) (?:the )?({_WORD}(?: {_WORD})?)"),
    ("name", r"^((?-i:[A-Z])[a-zà-ÿ]+)(?= \w+\W*$)"),
    ("name", rf"(?<=\0) ({_WORD})(?= (?:to|in|into) )"),
)
# The kinds of value that can fill each kind of argument by position alone.
FILLED_BY = {"number": "number", "code": "number quoted", "path": "quoted"}
FILLED_BY |= dict.fromkeys(("source", "target", "place"), "name email path")
FILLED_BY["other"] = "quoted name code path"
NUMBER_WORDS = {
    word: str(number)
    for words in (
        "one two three four five six seven eight nine ten",
        "一 二 三 四 五 六 七 八 九 十",
    )
    for number, word in enumerate(words.split(), 1)
} | {"两": "2"}
UNITS = {
    "night": "nights?|晚", "day": "days?|天", "room": "rooms?|间",
    "guest": "guests?|people|persons|adults|人|位|个人",
    "height": "身高|米|cm", "weight": "体重|公斤|kg",
}  # fmt: skip
TRAVEL = rf"{GOING}|\bfrom [\w ]+ to\b|leav|depart|flight|train|ticket|deliver|order|[从去到飞]"
# What the verb acts on, as in "Add milk to my list".
ACTED_ON = (
    r"\w+ (?!an? )(.+?) (?:to|into|in|on) "
    r"|.*?[把将](.+?)(?:翻译|添?加|保?存|发送?|放|写|记录?)[成为到给进入]"
)
CUES = {
    "source": r"(?:\bfrom (?:the )?|从)$",
    "target": r"(?:\b(?:to|into) (?:the )?|[到去往至成给])$",
    "place": r"\b(?:in|at|for|to|of) (?:the )?$",
}
LINKS_ZH = r"(?<=[换算译转变改])[成为]|查询|查查|查看|查|看看|[从到去往至给晚]|等于|会|那么?"
LEAD_IN = r"^(?:use|make it|it'?s|it is|the \w+ is|call it|let's say) |,? please$|^[是用]|吧$"
THERE = r"(?<!is )(?<!are )\bthere\b|hotel|my trip|那里|那边|那儿|酒店"
# "Book a table" is about a table, so a shared verb does not make it a hotel's business.
VERBS = (
    "book cancel search find look check send set"
    " update delete create make 预订 设置 查询 取消 发送 删除"
)
OBJECT = (
    r"\b(?:an?|the|my|some) (?!.*\b(?:room|stay|nights?|one|tickets?|seats?|message|booking)\b)"
    r"(?-i:[a-z])|^(?:send|book|order|buy) (?-i:[a-z]+) (?:to|for) |[订消].*[一-鿿][^房间票它]$"
)
ITEM_BREAK = r"[.;。；，、\n] ?|,? (?:and )?then |,? and |, "
# Options that grade a request, from least to most, and what makes a request demanding.
GRADES = ("easy simple trivial 简单", "medium moderate 中等", "hard complex difficult 困难 复杂")
DEMANDING = (
    r"\b(?:why|prove|compare|design|analy[sz]e|explain|plan|optimi[sz]e|debug|derive|trade-?offs?"
    r"|step by step)\b|为什么|证明|比较|设计|分析|解释|规划"
)
EXPRESSION = r"[(\d][\d.() ]*(?:[-+*/^%]+[\d.() ]+)+"
MESSAGE_BODY = r"(?:\b(?:saying|that says|that)|[:：]|内容是) ?(.+)"
NOT_ASKING = (
    r"(?:do not|never|for (?:the|your|that))\b|不要|别"  # "for" follows "thanks"
    rf"|(?:{POLITE})?\w+ it (?:safe|cool|easy|straight|by ear|a day)\b"
)
LODGING = r"\ban? (?:single |double |twin )?room\b|(?:place|somewhere) to stay"
# Questions that say "I" but are about the world, and ones that no search can answer.
ADVICE = (
    r"(?:do|can) i need|(?!.*\bmy\b).*\b(?:should|can|could|how do) (?:i|we) .*"
    rf"\b(?:(?:in|to|at|near|around) (?-i:[A-Z])|(?:{PLACES})\b)"
)
UNSEARCHABLE = rf"write|compose|joke|poem|\byour?\b|写|笑话|^(?:{WH})$"
REJECTED = r"User rejected the tool call for `.+?` with (?:reason: (.+)|id )"
FOLLOW_UP = r"(?:(?:what|how) about|and|in)\b|.{1,8}呢$"
FAILURE = r"error\b|exception\b|错误|\{.error.:"

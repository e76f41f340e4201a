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
    "who's": "who is", "when's": "when is", "hows": "how is", "how's": "how is", "it's": "it is",
    "name's": "name is", "you're": "you are", "we're": "we are", "dont": "do not",
    "don't": "do not", "doesn't": "does not", "isn't": "is not", "u": "you", "pls": "please",
}  # fmt: skip
WH = "what|where|who|when|which|why|how"
ASKING = (
    "tell|show|list|remind(?! me (?:to|at|in|on|every|tomorrow))|write|recommend|suggest|give"
    "|explain|describe|compose|plan|say|help|translate|summari[sz]e"
)
DELETING = "delete|remove|forget|erase|wipe|clear|purge"
ACTING = rf"(?:{DELETING}|book|reserve|cancel|send|order|buy|pay|create|transfer|turn off)\b"
DOING = (
    rf"{ACTING}|search|find|look|check|get|convert|calculate|multiply|add|email|save|store|set"
    "|update|change|make|unsubscribe|schedule|remind me (?:to|at|in|every)"
    "|play|put|keep|use|be|do not|always|never"
)
CLAUSE_BREAK = (
    rf"(?:, ?(?:and |but |so )?| (?:and|but|so|[-—]) )(?=(?:also |now |then )?(?:i|im|my|we|you"
    rf"|he|she|the user|please|can|could|do|whats|{WH}|{ASKING}|{DOING}|am|is|has|have|allergic"
    r"|(?:live|work|like|love|hate|prefer)s?)\b)|，|但是|,(?=[一-鿿])"
)
REMEMBER = r"\b(?:remember|note(?= that|:)|keep in mind|do(?: not|n't) forget)\b|记住|记一下|别忘了"
OPENER = (
    r"(?:(?:(?:(?:hi|hello|heya?|hiya|yo)(?: there| again)?|good (?:morning|afternoon|evening)|oh"
    r"|ok|okay|well|so|and|but|also|actually|btw|by the way|anyway|please|yes|yeah|no(?=,)|oops"
    r"|sorry|wait|thanks|thank you|fyi|now|then|correction|just so you know|these days"
    r"|change of plans?)\b"
    rf"|(?:(?:can|could) you (?:please )?|帮我)?(?:{REMEMBER})(?! my \w+$| me\b)(?: that| this)?"
    r"|你好|您好|嗨|对了|其实|另外|还有|不对|谢谢|好的|请问|请|现在)[ ,，:：!-]*)+"
)
GREETING = r"(?:hi|hello|hey|good (?:morning|afternoon|evening))\b|你好|您好|嗨"
SMALL_TALK = (
    r"(?:(?:(?:nice|lovely|great) (?:weather|day)(?: today)?|no"
    r"|that is|that's|that|it is|sounds?|very|so|really|a lot|much|you|cool|great|nice|good"
    r"|fine|perfect|awesome|lovely|interesting|lol|haha|hmm|sure|right|got it|i see|never ?mind"
    r"|to meet you|too|bye|goodbye|see you|later|night|cheers|thx|for (?:the|your) help"
    r"|nothing to remember yet|好|嗯|哈|啊|呀|了|你|的|太|很|不错|再见|算了|明白|知道|暂无要点)"
    r"[ ,]*+)*+$|how are you|how is it going|what is up|你好吗|^吗$"
)
QUESTION = (
    rf"(?:{WH}|{ASKING}|(?:am|do|did|can|could|should|would|will|have) (?:i|you|we)"
    r"|wh\w+ (?:do|am|is)"
    r"|(?:is|are|was|does|will) (?:my|it|there|the|you|he|she|(?-i:[A-Z])\w+)|any)\b"
)
QUESTION_ZH = (
    r"什么|哪|谁|多少|多大|几[岁点个号天]|怎么|如何|啥|是否|是不是|有没有|[吗呢]$"
    r"|告诉我|推荐|建议|写[一首个]|讲[一个]|总结"
)
POLITE = (
    r"(?:(?:can|could|would|will) you (?:please )?|i (?:want|need|would like) (?:you )?to "
    r"|let's |(?:你?能|能不能|可以|麻烦你?)?(?:帮我|给我|替我)|我(?:想要?|要))"
)
REQUEST = (
    rf"{POLITE}?(?:(?:{DOING})\b|预[订定]|订|查|搜|取消|发|计算|换算|把|将|设置|删|清[除空]|保存"
    r"|忘[记掉]|退订|注销)"
    rf"|(?:(?:can|could|would|will) you|i (?:want|need|would like) you to) (?!(?:please )?"
    rf"(?:{ASKING}|recall|remember|know|do)\b)|(?:i|we) (?:need|want|would like) (?:an?|my|the|it) "
    r"|(?!.*(?:什么|哪|写|讲|推荐|总结))(?:.{0,9}(?:帮|替|提醒)我|给我|我(?:[想要]让|要|希望)你|麻烦)"
)
# What a statement has and a bare order, such as "Shred those files", lacks: a subject.
DECLARATIVE = (
    r"(?!.*(?:please|(?:must|should|to) be \w+ed)\b)"
    r"(?:(?:i|my|we|our|the|an?|this|that|there|its?|he|she|they|his|her|from now"
    r"|call me (?-i:[A-Z]))\b"
    r"|(?:(?!(?:my|the|me|all|an?|th[eo]se|everything) )\S+ ){1,3}"
    r"(?:is|are|was|were|has|had|\w+(?:s|ed)(?= ))\b|\w+: |我|.*[是很有]|.*了$)"
)

# Facts. A pattern must match the whole clause, and whatever none matches is kept to be quoted.

RELATIONS = (
    r"(?:wife|husband|partner|sister|brother|mother|father|mum|mom|dad|son|daughter|\w*friend|boss"
    r"|dog|cat|colleague|parent|kid|child|aunt|uncle|cousin|neighbou?r|grand\w+|niece|nephew)"
)
RELATIONS_ZH = (
    "妻子|老婆|丈夫|老公|爱人|[姐妹哥弟妈爸舅叔姑爷奶]|[母父]亲|[儿孩]子|女儿|[朋室男女]友"
)
RELATIVE = rf"\b{RELATIONS}(?=s?\b)|{RELATIONS_ZH}|同[事学]|老板|[猫狗]"
SOMEONE_ELSE = (
    rf"(?!.*\b(?:i|me|we)\b)(?:(?:s?he|his|her|they|my (?:\w+ )?{RELATIONS}s?)\b"
    r"|(?!the |user|home )(?:my \w+|(?-i:[A-Z])\w+) (?:lives|works|likes|loves|is allergic) )"
    rf"|[他她]|(?:我的?|我[养有]了?一?[个只条])?[表堂]?(?:{RELATIVE})"
)
NO_NEWS = rf"{SOMEONE_ELSE}|{REQUEST}|if |i wish|如果|i used to|我以前"
# In a sentence with one of these, "I live in Rome" may not be so.
FRAMED = (
    r"\b(?:if|unless|suppose|imagine|pretend|wish|dreams?|thinks?|thought|(?-i:says?|said)|told|maybe"
    r"|perhaps|probably|might|kidding|joking|joke|lol|haha|lied?|until|except)\b"
    r"|^(?:in|when|as|once|back) "
    r"|[\"“]|假如|如果|要是|假设|假装|可能|也许|以为|说|梦|以前|曾经|时候|玩笑|除了"
)
SUPPOSING = r"(?:if|suppose|imagine|pretend|i wish)\b|假如|如果|要是|假设"
CORRECTING = (
    r"\b(?:actually|sorry|oops|wait|meant?|correction|instead|now|no longer|any ?more|any longer"
    r"|changed?|moved)\b|^no,|其实|不对|错了|现在|不再|改|搬"
)
UNSETTLING = (
    rf"{CORRECTING}|n't\b|\b(?:not|never|wrong|kidding|jok\w+|lied?|left|quit|stopped|cancel+ed|off"
    r"|used to|gave up|\w*grew|grown|was|scratch)\b|[不没戒骗]|玩笑|取消|离开|好了"
)
# A sentence that makes sense only after the one before.
LEANING = (
    r"(?:(?:actually|sorry|oops|no|wait|but|and|well),? )*(?:s?he|his|her|they|its?|that|i meant?"
    r"|make that|scratch that|(?:i was )?(?:just |only )?(?:kidding|joking)|i lied|not)\b"
    r"|(?:(?:actually|sorry|oops|no|wait),? )+\w+$|(?:不对|其实)?，?(?:[他她它是]|开玩笑|骗你|说错)"
)
# A sentence that may amend the one before: short with no subject, or a change of mind.
SEQUEL = (
    rf"(?!(?:i|my|we|our|the|an?|there)\b|我|{REQUEST}|(?:{OPENER})(?:i|my|we)\b).{{1,40}}$"
    r"|(?:please )?forget |忘[记掉]|.*\b(?:change[ds]?|instead|moved|quit|actually)\b"
)
# A last clause that can take back the one before: "I guess", or Chinese with no subject.
AFTERTHOUGHT = r", i \w+$|(?:[，,]|但是)(?![我你他她])[一-鿿][^，,]*$"
# Who the user is, by who is speaking. The second group marks a possessive.
_THIRD = r"(?:the )?(?:current )?(?:user|customer)"
SUBJECTS = {
    "user": rf"(?:i|we|{_THIRD}) |(my |{_THIRD}'s |(?:我|用户)(?:的|(?=最喜欢的)))|我们?|用户",
    "assistant": rf"(?:you|{_THIRD}) |(your |{_THIRD}'s |(?:你|用户)(?:的|(?=最喜欢的)))|你|用户",
    "tool": rf"{_THIRD} |({_THIRD}'s |用户的)|用户",
}
ADVERBS = (
    r"(?-i:\b(?:really|also|still|now|currently|just|recently|actually|absolutely|severely) "
    r"|,? (?:now|too|as well|instead|any ?more|any longer|these days|a lot|btw|please)\b"
    r"(?=,|$))|, not [\w ]+$|[了啦呀啊哦]$|^(?:现在|目前|也|还|很|非常|特别|已经|刚刚?|最近|其实)+"
)
NEGATION = r"(?:^|(?<=^am )|(?<=^is )|(?<=^are ))(?:do not|does not|no longer|not) |^不再?"
_CAPITAL = r"(?-i:[A-ZÀ-ÞĀ-ŽА-Я])(?:[^\W一-鿿]|-|'(?!s\b)|(?<=St)\.)*"
PROPER = rf"{_CAPITAL}(?: (?:(?:de|la|da|del|van|der|von|bin|al|upon) )*(?!I\b){_CAPITAL}){{0,3}}"
# An adverb or a chat abbreviation, by its shape: "sadly", "tbh".
ASIDE = r"\b(?-i:[a-z]{3,}ly|[b-df-hj-np-tv-xz]{2,})\b"
_WORD = (
    r"(?!(?:i|me|my|you|your|it|its|th(?:is|at|em|ese|ose|ere)|him|her|to|in|on|at|of|for|with|as"
    rf"|and|or|but|not?|so|an?|the|is|are|\w*thing|none|much|both|here|because|{WH})\b)[\w'-]+"
)
_PLAIN = rf"(?!{ASIDE}){_WORD}"
_THING = rf"{_PLAIN}(?: {_PLAIN}){{0,2}}"
# Only an "and" shows that what follows a comma is an item, and not a remark.
_ITEM = rf"{_PLAIN}(?: {_PLAIN})?"
_THINGS = rf"({_THING}(?:(?:, {_ITEM})*,? and {_ITEM})*)"
_ZH = r"[^\W的了是在不没很我你他她它这那过就都也会有但得吗吧]"
# An allergen is a word or a compound such as "tree nuts". More may be a remark: "nuts though".
_ALLERGEN = rf"{_PLAIN}(?:(?<!s) {_PLAIN}(?<=s))?"
_ALLERGENS = rf"({_ALLERGEN}(?:(?:, {_ALLERGEN})*,? and {_ALLERGEN})*)"
_ALLERGEN_ZH = rf"(?:[a-z]+|{_ZH}{{1,2}}?素?)"
_PLACE_ZH = rf"({_ZH}{{2,8}}|成都|京都)(?<![家楼店院舍近里边面上下年月起部组])"
_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)(?:r?uary|ch|il|e|y|ust|t|\w+ber)?"
_DAY = "(?:mon|tues|wednes|thurs|fri|satur|sun)day"
_SINCE = rf"(?:,? (?:with|since|last|in a|yesterday|on {_DAY}|\w+ \w+ ago)\b.*)?"
TRIP_DETAILS = r" (?:in|on|for|with|next|this|tomorrow|soon)\b[^,]*"
_BE = "(?:(?:am|is|are|ha(?:ve|s) been) )?"
_TRAVELLING = "(?:planning a trip|flying|travell?ing|going)"
DIETS = "vegetarian|vegan|pescatarian|gluten-free|lactose intolerant"
_JOBS = (
    "engineer|developer|programmer|designer|teacher|professor|nurse|doctor|dentist|vet|lawyer|chef"
    "|accountant|architect|analyst|scientist|manager|journalist|translator|pilot|plumber|student"
    "|electrician|mechanic|pharmacist|librarian|researcher|consultant"
)
_JOBS_ZH = ".{0,4}(?:工程师|设计师|经理)|医生|护士|老师|教师|律师|程序员|厨师|记者|会计|学生"
_SURNAMES = (
    "王李张刘陈杨黄赵吴周徐孙马朱胡郭何林罗郑梁谢宋唐许韩冯邓曹彭曾肖田董袁潘蒋蔡余杜叶程苏魏吕"
)
_NAME_ZH = rf"([{_SURNAMES}]{_ZH}{{1,2}}|小(?![姐哥孩声心]){_ZH}|{PROPER})"
# People also move to Marketing, Operations or HR.
_NO_FIELD = r"(?!\w{5,}(?:ing|ment|tions?|ics)\b|\w+ \w+able\b|(?-i:[A-Z]{2}))"
MOVED = r"\bmoved\b|搬"
# Other ways to say what a predicate reads. Allergens are listed, since "a bad allergy" names none.
_HAS = "^ha(?:ve|s) an? (?:severe |mild )?"
REWORDINGS = (
    (rf"{_HAS}((?:tree |pea)?nut|egg|cat|dog) allergy$", r"allergic to \1s"),
    (
        rf"{_HAS}(sesame|(?:shell)?fish|milk|dairy|soy|wheat|gluten|latex|penicillin|pollen|dust)"
        " allergy$",
        r"allergic to \1",
    ),
)
# (slot, what follows "I" or "the user")
PREDICATES = (
    ("name", rf"(?:(?:am|is) (?:called|named)|go(?:es)? by) ({PROPER})|叫 ?{_NAME_ZH}"),
    ("home", rf"{_BE}(?:lives?|living|based) in ({PROPER}(?:, {PROPER})?){_SINCE}"),
    ("home", rf"(?:ha(?:ve|s) )?moved (?:back |from {PROPER} )?to {_NO_FIELD}({PROPER}){_SINCE}"),
    ("home", rf"(?:家?住在|搬(?:[到去]|回到?+(?!了?[来去一两几]))了?){_PLACE_ZH}"),
    ("home", rf"{_BE}(?:lives?|living|based) in {_PLACE_ZH}(?<=[一-鿿])"),
    ("origin", rf"(?:am|is|are|comes?) from ({PROPER})|(?:来自|老家在){_PLACE_ZH}"),
    ("destination", rf"{_BE}{_TRAVELLING} to ({PROPER}(?:{TRIP_DETAILS})?)"),
    ("destination", rf"(?:打算|计划|要)去{_PLACE_ZH}旅[行游]|要去([A-Z].+)"),
    ("allergy", rf"(?:{_BE}allergic|ha(?:ve|s) an allergy) to {_ALLERGENS}"),
    ("allergy", rf"[对吃]({_ALLERGEN_ZH}(?:[、和]{_ALLERGEN_ZH}){{0,9}})(?:[会都也]|严重)?过敏"),
    ("job", rf"works? as (an? {_THING})|(?:am|is|are) (an? (?:{_WORD} )?(?:{_JOBS}))"),
    ("job", rf"是(?:一?[名个位])?({_JOBS_ZH})"),
    ("employer", rf"works? at ({PROPER})"),
    ("dislike", rf"(?:hates?|dislikes?|can't stand) {_THINGS}|讨厌((?:{_ZH}|、){{1,12}})"),
    ("like", rf"(?:likes?|loves?|enjoys?) {_THINGS}|喜欢({_ZH}(?:{_ZH}|[、的过](?!$)){{0,12}})"),
    ("preference", rf"prefers? ((?:the |an? )?{_THING}(?: to {_THING})?)|(?:偏好|更喜欢)(\w+)"),
    ("age", r"(?:am|is) (\d\d?)(?: years old)?|(?:今年)?([\d一二三四五六七八九十]{1,3}) ?岁"),
    ("diet", rf"{_BE}(?:an? )?({DIETS})|是(素食(?:主义)?者)|(吃素)"),
)
QUIT = rf"(?:have )?(?:(?:quit|left|lost) my job at|resigned from) ({PROPER}){_SINCE}"
CHANGE = r"(?:change|update|set) (my .+?) to (.+)"
LONE_NAME = rf"i(?:'?m| am) {PROPER}$"
BARE_NAME = rf"(?:am|is) ({PROPER})(?:, (?:an?|of|\d\d)\b.*)?"
INTRODUCTION = rf"(?:(?:you can |just )?call me|you are (?:talking|speaking) to|name is) ({PROPER})"
BLANK = r"none|nothing|unknown|n/a|no|none known|无|"
SLOT_VALUE = rf"{PROPER}|\d+|{DIETS}|[^\0-\x7f很不没在的]{{2,4}}"
# Capitalised words that follow "I'm" or "call me" and may be no name, by their ending or by list.
NOT_A_NAME_ENDING = r"\w{4}(?:[ie]an|can|ese|ish|ic|i[sz]t|ing|ous|ful|ant|ed)\b|(?-i:[A-Z]{3})|\d"
NOT_NAMES = _set(
    """french german dutch greek swiss welsh irish polish danish czech slovak serb croat basque
    thai lao khmer malay filipino filipina korean indian asian syrian cuban kenyan libyan roman
    afghan uzbek kazakh tajik kyrgyz turkmen iraqi israeli saudi omani qatari kuwaiti yemeni emirati
    bahraini somali pakistani bangladeshi nepali bengali punjabi gujarati tamil tibetan uyghur han
    arab berber yoruba igbo hausa zulu xhosa maori samoan tongan fijian inuit navajo cherokee sami
    ugandan rwandan angolan andorran paraguayan uruguayan venezuelan guatemalan honduran nicaraguan
    salvadoran argentine moldovan kosovar cypriot catalan breton manx malagasy latino latina lankan
    kiwi aussie brit scot swede dane finn texan geordie scouse cajun creole native black white new
    muslim jewish hindu sikh jain mormon quaker orthodox anglican pagan sunni shia amish democrat
    aries taurus gemini cancer virgo libra scorpio sagittarius capricorn aquarius pisces gen type
    veggie vegan coeliac celiac keto halal kosher deaf blind gay trans queer single married retired
    tired hungry happy sad bored sorry fine good ok okay back here home ready busy late lost sick
    monday tuesday wednesday thursday friday saturday sunday tomorrow not no the a so very
    long short hard easy odd weird rare common secret private wrong unknown unique boring"""
)
ATTRIBUTE = (
    rf"({_THING}) (?:is|are) (?:now )?(?!not |no )(.+)|((?:最喜欢的)?{_ZH}{{1,6}})[是叫](.+)"
)
# "My seat is 14C" gives a value, where "my seat is broken" only describes it.
LOOKS_LIKE_A_VALUE = (
    r"(?!.*(?:, |\b(?:i|me|my|you|it)\b)|\w+(?:ing|ed) ).*(?:(?-i:[A-Z])|[\d@一-鿿])"
)
LIST_BREAK = r" ?, ?(?:and )?| and |、|(?<=.)和"
MANY = _set("like dislike allergy preference")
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

# Questions

EVERYTHING = (
    r"(?:know|remember|tell me|everything|told you) (?:\w+ ){0,3}about me|my (?:profile|info)"
    r"|remember me|what do you (?:know|remember)$|(?:知道|记得|了解)我?的?(?:什么|哪些|多少)"
    r"|关于我|记得我吗|what (?:did|have) (?:i|we) (?:tell you|told you|talk(?:ed)? about)$"
)
EARLIER_MESSAGE = (
    r"what did i (?:just |first |last )?(?:say|ask)(?: you)?(?: first| last| before)?$"
    r"|my (?:first|last|previous) (?:message|question)|first thing i|我(?:刚才|刚刚)[说问]"
    r"|我的?第一[句个条]"
)
# By slot, the words that ask for it.
ASKS = {
    "name": r"\b(?:first |last |sur)?name\b|call me$|i called|who (?:am i|i am)$|名字|叫|是谁|姓",
    "allergy": r"allerg\w+|过敏",
    "avoid": r"\bavoid\b|\beat\b|忌口|不吃|能吃",
    "destination": r"\b(?:go(?:ing)?|travell?ing|flying|heading)(?: to)?$|destination|去哪|目的地",
    "origin": r"\bfrom$|\bhometown|\bcome from|nationality|来自|哪[里国儿]人|家乡|老家",
    "home": r"\b(?:lives?|(?<!a )living|based|(?<=my |nd )(?:home|city|location))\b|住|(?<!老)家在",
    "employer": r"wh(?:ere|o) (?:do )?i work|\bemployer|\bcompany|在哪.?(?:工作|上班)|公司",
    "job": r"\bjob|occupation|profession|for (?:a living|work)|i do$|work as|职业|工作|做什么",
    "age": r"how old|\bage\b|多大|几岁|年龄",
    "diet": rf"\bdiet\w*(?: \w+s)?|{DIETS}|吃素|素食|饮食(?:习惯)?",
    "dislike": r"\b(?:hate|dislike|not(?: i)? like)s?\b|讨厌|不喜欢",
    "like": r"(?<=i )(?<!not i )(?:like|love|enjoy)\b|my likes|hobb\w+|(?<!不)喜欢(?!的)|爱好",
    "preference": r"\bprefer\w*|偏好",
}
# By slot, the words of a sentence that bears on it.
CUES_FOR = {
    "name": r"\bmy (?:\w+ ?)?name|calls? me|\bgo by|m called|known as|我不?[叫姓]|叫我|名字|改名",
    "allergy": r"allerg|intoleran|co?eliac|hives|\brash|reaction|过敏",
    "avoid": r"\beat|avoid|allerg|intoleran|吃|过敏|忌",
    "destination": r"\b(?:go|going|fly\w*|sail\w*|head\w+|off|travel\w*) to\b|trip|visit|去|行程",
    "origin": r"(?:m|come|ally)\b[^.]{0,30} from\b|\bborn|grew up|hometown|来自|老家|是.{2,4}人",
    "home": r"\b(?:liv(?:e[sd]?|ing)|based|mov(?:e|ed|ing)|(?:relocat|settl|resid|emigrat)\w+)\b"
    r"|^home|in \w+ now|my (?:new )?(?:home|flat|house|address|city|town)|[住搬]|定居|我家|生活",
    "employer": r"\b(?:work(?:s|ed|ing)?|job|employ\w+|company|joined|fired|laid off|re[st]\w+ed)\b"
    r"|\ban? [\w ]{2,30} at (?-i:[A-Z])|工作|上班|[辞入离]职|公司|在.+当",
    "job": rf"\b(?:work\w* as|job|career|retired|promoted|{_JOBS})\b|[辞转]职|退休|当|{_JOBS_ZH}",
    "age": r"years old|birthday, |\bturn(?:ed|ing)? \d|(?:am|i'?m|,) \d\d(?:$|,| and)|岁",
    "diet": rf"\b(?:diet|meat|veggie|halal|kosher|keto|co?eliac|{DIETS})\b|[素肉]|清真",
    "dislike": r"hate|dislike|n[o']?t (?:like|stand)|讨厌|不喜欢",
    "like": r"(?<!d )\b(?:like|love|enjoy|adore)[sd]?\b|\b(?:fan|into|hobby|keen)\b|喜欢|爱",
    "preference": r"prefer|rather|偏好|更喜欢",
}
# Other slots that answer a question about this one.
RELATED = {"avoid": "allergy diet", "like": "preference", "preference": "like", "job": "employer"}
MAY_BE_A_NAME = (
    rf"^(?:{GREETING})\W*(?:i'?m|i am|it'?s|this is|我是)"
    r"|this is \w+$|^(?-i:i'?m|i am) \w+(?:$|,| and| i\b)"
    rf"|\b(?:i'?m|i am|this is|name'?s) (?:(?-i:[A-Z])|[^\0-\x7f])"
    r"|^(?:\w+ ){1,3}here\b|^我是\w{2,4}\b"
)
# What makes a question about something other than a slot's present value.
OBLIQUE = (
    r"\b(?:who|when|why|how|did|was|were|would|should|will|want|not|does)\b|谁|时候|多久|以前|想|为"
)
FILLER = "city town country place kind thing remember recall remind told people 里 儿 还 对 做 人"
YES_OR_NO = r"(?:am|is|are|do) (?!you\b)|(?!.*(?:什么|哪|谁|知道|记得|多)).*吗"
PERSONAL = (
    r"\b(?:i|my|we|our|mine|myself|user)\b|(?:about|remember|know|call) me\b|(?<![帮给诉])我|用户"
)
BARE_TOPIC = r"(?:(?:any|my) )?([a-z]+|[^\0-\x7f我你]{2,3})$"
OWNED = r"(?:what|when|where|who|which) (?:is|are|was) my ([\w' -]+)$|我的(.{1,10}?)是"
CREATIVE = (
    r"\b(?:write|compose|poem|story|joke|recommend|suggest|advi[cs]e|explain|translate|plan|help"
    r"|should|why|(?:are|can) you|how (?:do|can|to))\b|写|诗|笑话|故事|推荐|建议|翻译|解释|为什么"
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
CURRENCIES = "usd|eur|jpy|gbp|chf|cny|euros|dollars|yen|美元|欧元|日元|人民币"
SYNONYMS = {
    "currency": CURRENCIES.replace("|", " "),
    "weather": "forecast rain raining sunny temperature 天气 气温 下雨",
    "search": "google web internet online 搜索 搜 上网",
    "book": "reserve reservation 预订 预定 订",
    "flight": "fly flying flies plane 航班 机票 飞",
    "hotel": "酒店 旅馆 宾馆",
    "convert": "exchange 换算 兑换",
    "calculate": "calculator 计算",
    "add": "plus sum + 加",
    "multiply": "times * × 乘",
    "cancel": "取消",
    "delete": "remove forget erase drop clear wipe purge 删 忘记 忘掉 清空 清除",
    "child": "children kid kids 孩子 小孩",
    "guest": "people person persons adult adults",
    "mother": "mum mom",
    "father": "dad",
    "favourite": "favorite",
    "colour": "color",
}

# Summaries

SUMMARY_REQUEST = (
    r"(?:^|[.!?:>\n,] ?|\b(?:please|you|to|and|now|then|briefly) )(?:summari[sz]e|sum up|recap"
    r"|condense|compress|distill?|(?:create|write|make|give|extend|update|produce|provide|generate"
    r"|revise|rewrite|merge|fold)\b[^.\n:]{0,60}\bsummary)\b|(?:^|\n)summary: ?$"
    r"|(?:^|[请我。，\n])(?:简要)?(?:总结|概括)(?![:：])|(?:生成|更新|扩[展充]|写|创建).{0,15}摘要"
)
CONVERSATION = r"(?:conversation|chat|messages|history|dialog|above|summary|对话|聊天|摘要)"
SUMMARY_LABEL = r"(?:summar|摘要|总结)[^.:：。\n]{0,50}[:：]\s{0,4}((?:[^\n]+\n?)*)"
SPEAKER = r"(?m)(?:^|(?<=: ))(human|user|ai|assistant|system|tool|用户|助手)[:：] ?"
RECALLED_REPLY = r"(?m)^(?:[-*] )?(?:[\[\d][^\n]{1,40}? )?(?:ai|assistant|助手)[:：] ?(.*)"
DATED_QUOTATION = r'(?m)^\[\d[^\]\n]{1,40}\] (user|assistant): "(.*)"$'
TO_THE_USER = r"(?:\w+, )?(?:you|the user)|.{0,3}[你用]"
ROLES = {"human": "user", "用户": "user", "ai": "assistant", "助手": "assistant"}

# Tools

ABOUT_MEMORY = (
    r"user|profile|memor|remember|recall|fact|prefer|customer|note|(?:\b|_)(?:my|me|name$)"
    r"|用户|记忆|记住|偏好"
)
ABOUT_THE_USER = r"user's|about the user|memor|用户的?(?:信息|资料|偏好)|记忆"
SAVING = r"(?:save|remember|store|update|set|add|record|note|manage|upsert|put|write|memori[sz]e)\b"
SEARCH_OPENER = (
    rf"^(?:{POLITE})?(?:(?:search|look up|look|google|find out|find)"
    r"(?: (?:on )?the (?:web|internet)"
    r"| online)?(?: for| about)?:? |(?:上网)?(?:搜索|搜|查询|查找|查)(?:一下)?)"
)
# What an argument is for, by the words of its name. The first match wins.
ARGUMENT_KINDS = (
    ("query", r"\b(?:query|q|question|keywords?|search)\b"),
    ("reply", r"\b(?:answer|response|reply|summary)\b"),
    ("text", r"\b(?:facts?|memory|memories|content|text|note|message|body|info|task|item)\b"),
    ("date", r"\b(?:date|day|when|check ?in|check ?out|birthday|deadline)\b"),
    ("time", r"\btime$"),
    ("email", r"mail"),
    ("sum", r"expression|formula"),
    ("code", r"\b(?:id|code|number|ref|reference)$"),
    ("source", r"\b(?:from|source|origin|src|base|departure)\b"),
    ("target", r"\b(?:to|target|destination|dest|dst|recipient|arrival)\b"),
    ("path", r"path|\bfile(?: ?name)?s?$"),
    ("place", r"\b(?:city|cities|location|place|country|town|region|where)\b|城市|地点"),
)
ON_A_FILE = rf"{POLITE}?(?:read|open|delete|remove|删除) ?[\w./~-]*\w\.[a-z]{{2}}"
WHOLE = (
    r"\b(?:everything|all|data|memor\w+|info\w*|details|account|stored|remember|told|facts?)\b"
    r"|数据|资料|一切|所有|全部|记忆|信息|关于|删[除掉]?|清[除空]|忘[记掉]|全?(?<![成京首])都"
)
NUMBERS = "one|two|three|four|five|six|seven|eight|nine|ten"
_DIGITS_ZH = "一二三四五六七八九"
# Chinese units, as the words that arguments are named for. A stay of "两天" is two nights.
UNITS = (
    (r"^ ?(?:个晚上|[晚夜])", " night "),
    (r"^ ?天(?!.*[晚夜])", " day/night "),
    (r"^ ?天", " day "),
    (r"^ ?(?:个?人|位)", " guest "),
    (r"^ ?间", " room "),
)
_UNIT = "(?:个晚上|晚(?![上饭餐])|[夜天位]|个?人|间(?=房))"
# "周三晚" is Wednesday evening, and "第二天" the next day.
_NUMERAL = rf"(?<![周期拜第每这那哪同百十两{_DIGITS_ZH}])[十两{_DIGITS_ZH}]{{1,3}}"
# A clause that only adds a number to the request before it: "住 3 晚".
QUANTITY = rf"(?:我?[要想]|一?共)?[住待]? ?(?:(?:\d+|{_NUMERAL}) ?{_UNIT} ?)+"
_NAMED_ZH = rf"(?!便宜|豪华|附近|酒店)((?:(?!预?订|预定|住){_ZH}|都){{2,4}}?)"
SUM = r"[-(]*\d[\d.)]*(?: ?[-+*/%^]{1,2} ?[-(]*[\d.]*\d\)*)+"
# Values that a request can hold. Earlier kinds claim their text first.
VALUES = (
    ("quoted", r"[\"“「]([^\"”」]{1,300})[\"”」]|(?<!\w)'([^']{1,300})'(?!\w)"),
    ("quoted", r"\b(?:saying|that says) (?:that )?(.*[^.])"),
    ("email", r"(?a)([\w.+-]{1,64}@[\w-]+(?:\.[\w-]+)+)"),
    ("path", r"(?a)(?<![\w./~-])([\w./~-]*\w\.(?-i:[a-z][a-z\d]{1,4}))\b"),
    ("date", rf"(\d{{4}}-\d\d-\d\d|\b(?:\d\d? {_MONTH}|{_MONTH} \d\d?)\b(?:,? \d{{4}})?)"),
    ("date", rf"(\b(?:today|tomorrow|tonight|(?:next )?{_DAY})\b|\d\d?月\d\d?[日号]|[今明后]天)"),
    ("date", rf"((?:\d{{1,3}}|{_NUMERAL}) ?天[以之]?后)"),
    ("time", r"(\d\d?:\d\d(?: ?[ap]m)?|\d\d? ?[ap]m\b)"),
    ("code", r"(?a)\b((?-i:[A-Z]{1,6})[-_]?\d[\w-]*|[a-z]+[-_]\d+)\b"),
    ("number", rf"((?<![\d)])-?\d+(?:,\d{{3}})*(?:\.\d+)?|\b(?:{NUMBERS})\b)"),
    ("number", rf"({_NUMERAL})(?={_UNIT})"),
    ("name", rf"((?<![a-z])(?:{CURRENCIES})(?![a-z]))"),
    ("name", rf"(?:(?<!^)|(?=\w+ \w+$))(?<![.?!] )(?<![A-Za-z'])(?!I\b)({PROPER})"),
    ("name", rf"\b(?:in|to|from) (?-i:(?=[a-z]))({_THING})(?=$| \0| (?:to|for|on) )"),
    ("name", rf"[在去]{_NAMED_ZH}(?=预?订|预定|住)"),
    (
        "name",
        rf"(?:^(?:查询?下?)?+|[在去到从订和、]|预定|\0 ?{_UNIT})(?:一[个间家下张]|[个间家])?+"
        rf"{_NAMED_ZH}(?=[和、的到\0]|天气|酒店)",
    ),
)
# The kinds of value that can fill each kind of argument by position alone.
FILLED_BY = {"number": "number", "code": "number quoted", "path": "quoted", "text": "quoted"}
FILLED_BY |= dict.fromkeys(("source", "target", "place"), "name email path")
FILLED_BY["other"] = "quoted name code path"
NUMBER_WORDS = {word: n for n, word in enumerate(NUMBERS.split("|"), 1)}
NUMBER_WORDS |= {
    f"{tens}{ones}": 10 * t + n
    for t, tens in enumerate(["", "十", *(f"{digit}十" for digit in _DIGITS_ZH[1:])])
    for n, ones in enumerate(["", *_DIGITS_ZH])
    if t or n
} | {"两": 2}
COUNTING = r" ?(?:night|day|room|guest|people|person|adult)"
CUES = {
    "source": r"(?:\bfrom (?:the )?|从)$",
    "target": r"(?:\b(?:to|into) (?:the )?|[到去往至成给])$",
    "place": r"\b(?:in|at|for|to|of) (?:the )?$",
}
THERE = r"(?<!is )(?<!are )\bthere\b|my trip|那里|那边|那儿"
# "Book a table" is about a table, so a shared verb does not make it a hotel's business.
VERBS = "book cancel search find look check send set update delete create make 预订 查询 取消"
OBJECT = (
    r"\b(?:an?|the|my|some) (?!.*\b(?:room|stay|nights?|one|tickets?|seats?|message|booking)\b)"
    r"(?-i:[a-z])|^(?:send|book|order|buy) (?-i:[a-z]+) (?:to|for) |[订消].*[一-鿿][^房间票它]$"
)
THIRD_PERSON = (
    rf"(?:^|(?<=[:.] ))(?!(?:{WH}|it|s?he|th\w+) )({PROPER}) (?=is |lives |works |likes )"
)
ITEM_BREAK = r"[.;。；，、\n] ?|,? (?:and )?then |,? and |, "
# When the fake has asked for a value, "I'm in Oslo" gives one and "I got an email" does not.
NEW_SUBJECT = r"(?!(?:i'm|i am) (?:in |\d)|我在)(?:i\b|my |我)"
GRADES = r"(?:easy|simple|简单) .*(?:hard|complex|difficult|困难|复杂)"
NOT_ASKING = (
    rf"(?:do not|never|for)\b|不要|别|{POLITE}?\w+ it (?:safe|cool|easy|by ear)\b"
    r"|forget (?:about )?it$|把.*了[吗没]"
)
ADVICE = r"(?!.*\bmy\b).*\b(?:should|can|how do) (?:i|we) .*\b(?:in|to|at|near) (?-i:[A-Z])"
UNSEARCHABLE = rf"^help$|write|compose|joke|poem|\byour?\b|写|笑话|^(?:{WH})$"
REJECTED = r"User rejected the tool call for `.+?` with (?:reason: (.+)|id )"
FAILURE = r"error\b|exception\b|错误|\{.error.:"

"""Everything that the fake says, as (English, Chinese) pairs. Index a pair with `chinese`."""

from memory_kit.fake import language

PLEASANTRIES = {
    r"\b(?:good)?bye\b|再见": ("Goodbye!", "再见！"),
    r"\bthanks?\b|谢谢": ("You're welcome.", "不客气。"),
    language.GREETING: ("Hello! How can I help?", "你好！有什么可以帮你？"),
}
OKAY = ("Okay.", "好的。")
GOT_IT = ("Got it.", "明白了。")
MEET = ("Nice to meet you, {}.", "很高兴认识你，{}。")
NOTED = ("Noted: {}.", "记下了：{}。")
HEARD = ("Understood: {}.", "明白了：{}。")
UNSURE = ("I'm not sure.", "我不确定。")
UNKNOWN = ("I don't know {}.", "我不知道{}。")
NO_ANSWER = ("I don't know. Nothing in this conversation says.", "我不知道，对话里没有提到。")
STRANGER = ("I don't know anything about you yet.", "我还不了解你。")
CANNOT = ("I cannot do that: I have no tool for it.", "我做不到：没有能做这件事的工具。")
NOT_FOUND = ("I found no such memory, so I deleted none.", "我无法找到这条记忆，没有删除。")
LIMITS = (
    "I'm a small rule-based model, so I can't do that. I can repeat what you tell me, "
    "summarise it and call tools.",
    "我是一个基于规则的小模型，做不到这一点。我能复述你说过的话、做总结和调用工具。",
)
YOU_SAID = ('You said: "{}".', "你说过：“{}”。")
I_READ = ('I have this: "{}".', "我看到的是：“{}”。")
MISSING = ("I need one more detail: what should I use for {}?", "还需要一个信息：{} 是什么？")
RESULT_FOR = ("{}: {}", "{}：{}")
FAILED = ("That did not work: {}", "没有成功：{}")
DECLINED = ("You declined {}, so I did not go ahead.", "你拒绝了 {}，所以我没有执行。")
NO_RESULT = ("Nothing came back.", "没有结果。")

# Where the fake starts to repeat the user, or to say that it does not know.
ECHOES = (
    r"(?:^|[ 。])(?-i:Nice to meet you|Noted:|Understood:|I cannot|I found no|I don't know|Got it"
    r"|You said:|I'm (?:a small|not sure)|You declined|I have this:|I need one more|That did not"
    r"|Hello! How|You're welcome|你拒绝了|我做不到|我无法|明白了：|很高兴认识你|记下了|我不确定"
    r"|我不知道|我还不了解|我是一个基于|你说过：|我看到的是|还需要一个|没有成功|不客气|你好！有)"
)

EMPTY_SUMMARY = ("Nothing to remember yet.", "暂无要点。")
REPORTS = {
    "user": ('The user said "{}".', "用户说“{}”。"),
    "tool": ('A tool returned "{}".', "工具返回“{}”。"),
}
REPORTED = r"(The user said|A tool returned|用户说|工具返回) ?[\"“]([^\"“”\n]{1,400})[\"”][.。]?"

# For each slot: what follows "you", what follows "the user", and the Chinese.
PREDICATES = {
    "home": ("live in {}", "lives in {}", "住在{}"),
    "origin": ("are from {}", "is from {}", "来自{}"),
    "job": ("are {}", "is {}", "是{}"),
    "employer": ("work at {}", "works at {}", "在{}工作"),
    "age": ("are {} years old", "is {} years old", "今年{}岁"),
    "diet": ("are {}", "is {}", "是{}"),
    "like": ("like {}", "likes {}", "喜欢{}"),
    "dislike": ("dislike {}", "dislikes {}", "不喜欢{}"),
    "preference": ("prefer {}", "prefers {}", "偏好{}"),
    "allergy": ("are allergic to {}", "is allergic to {}", "对{}过敏"),
    "destination": ("are going to {}", "is going to {}", "要去{}"),
}
# What "I don't know" is followed by, for the slots that it names.
TOPICS = {
    "name": ("your name", "你的名字"),
    "home": ("where you live", "你住在哪里"),
    "allergy": ("your allergies", "你对什么过敏"),
    "avoid": ("your dietary needs", "你不吃什么"),
    "destination": ("where you are going", "你要去哪里"),
}

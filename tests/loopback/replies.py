"""What every format gets from the fake.

Plain replies are reworded, so that an assert on the exact text fails as it would on a real model.
"""

import re

_REWORDINGS = {
    "I don't know": "I do not know",
    "Nice to meet you": "Good to meet you",
    "Your name is": "You said that your name is",
}


class Refusal(Exception):
    """An HTTP 400, in the provider's words."""


def reply_to(model, prompt, max_tokens=None, **options):
    """The fake's reply and its reworded text. The options are those of chat completions."""
    options = {
        name: value for name, value in {**options, "max_tokens": max_tokens}.items() if value
    }
    # Not `invoke`, which a `watch()` in the same process would record as a second call.
    reply = model._generate(prompt, **options).generations[0].message
    text = reply.text
    if text and "response_format" not in options:
        for theirs, ours in _REWORDINGS.items():
            text = text.replace(theirs, ours)
        text = f"Right. {text}"[: max_tokens and max_tokens * 4]
    return reply, text


def function(name, description, parameters):
    """A tool, in the form that the fake takes."""
    fields = {"name": name, "description": description or "", "parameters": parameters}
    return {"type": "function", "function": fields}


def words(text):
    return re.findall(r"\S+\s*|\s+", text)


def pieces(arguments):
    return [arguments[start : start + 8] for start in range(0, len(arguments), 8)]

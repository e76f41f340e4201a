"""The doctor's rules, one function for each code. `case.rule` says how to write one."""

from memory_kit.doctor.case import Rule, rules_in
from memory_kit.doctor.rules import content, pairing, runs, storage, unchecked

RULES: list[Rule] = rules_in(pairing, runs, content, storage, unchecked)

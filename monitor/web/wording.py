"""Putting messages in the reader's terms: a program has parameters and a page has fields, but neither has options."""

import re

_OPTION = re.compile(r"(?<![\w-])(give )?--(date-order|encoding)\b")
_TYPE = re.compile(r"Expected `(int|float|bool|str)(?: \| null)?`(?:, got `\w+`)?")
_TYPES = {"int": "a whole number", "float": "a number", "bool": "true or false", "str": "text"}
_TITLES = {
    400: "That cannot be done as asked",
    403: "That is not allowed",
    404: "Not found",
    409: "That no longer fits",
    413: "The file is too large",
    422: "The file cannot be used",
    500: "Something went wrong in airtally",
    503: "airtally cannot do that just now",
}


def for_programs(message: str) -> str:
    return _OPTION.sub(lambda option: (option[1] or "") + option[2].replace("-", "_"), message)


def for_people(message: str) -> str:
    def field(option: re.Match[str]) -> str:
        label = f"“{option[2].replace('-', ' ').capitalize()}”"
        return f"set {label} to" if option[1] else label

    message = _TYPE.sub(lambda expected: f"it must be {_TYPES[expected[1]]}", _OPTION.sub(field, message))
    return message.replace("Invalid enum value", "it cannot be")


def problem_title(status: int) -> str:
    return _TITLES.get(status, _TITLES[400])

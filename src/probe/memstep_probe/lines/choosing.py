"""Chooses, as a module loads, which of its code is followed line by line."""

import os
import sys
from collections.abc import Iterator
from types import CodeType
from typing import NamedTuple

from ..runtime.frames import IS_FUNCTION
from ..runtime.traits import Traits, known_frameworks
from ..runtime.usercode import UserCode, follow_library, follows_top_level


class Choice(NamedTuple):
    code: list[CodeType]
    """Each with all the code inside it."""
    follows_top_level: bool = False


def _definitions(code: CodeType) -> Iterator[tuple[CodeType, CodeType]]:
    """The functions of a module and of its classes, each after the code that defines it."""
    for inner in code.co_consts:
        if type(inner) is CodeType:
            yield from ((code, inner),) if inner.co_flags & IS_FUNCTION else _definitions(inner)


def _builds_on(framework: Traits, module: CodeType) -> bool:
    if loaded := sys.modules.get(framework.module):
        own_file = vars(loaded).get("__file__")
        return not (own_file and module.co_filename.startswith(os.path.dirname(own_file) + os.sep))
    return any(name.partition(".")[0] == framework.module for name in module.co_names)


def _model_code(module: CodeType) -> list[CodeType]:
    """The methods that run a model, and the helpers that are named after them, as `_forward_impl` is."""
    for framework in known_frameworks:
        method = framework.model_method
        if method and _builds_on(framework, module):
            named = [(outer, each) for outer, each in _definitions(module) if method in each.co_name]
            if any(each.co_name == method and outer is not module for outer, each in named):
                return [each for _, each in named if method in each.co_name.split("_")]
    return []


def choose(user_code: UserCode, module: CodeType) -> Choice:
    file = module.co_filename
    if user_code.load(file):
        return Choice([module], follows_top_level(file))
    if user_code.follows_whole(file):
        code = [module]
    elif not ((code := _model_code(module)) and user_code.follows_models(file)):
        return Choice([])
    follow_library(file)
    return Choice(code)

"""Names the reference cycle that leaves tensors for the garbage collector."""

from ...advice.keeping import keeping_statement
from ...advice.statements import Statements
from ...heap.cycles import cycle_above, shortest_path
from ...heap.kinds import is_array, visible_bytes
from ...heap.names import name_in, steps_of, text_of
from ...heap.search import Root, looking
from ...runtime.objects import module_of
from ...runtime.records import Record
from ...runtime.usercode import is_user_module, place_record

_ATTEMPTS = 3


class CycleExplainer:
    def __init__(self, statements: Statements) -> None:
        self._statements = statements
        self._attempts = 0
        self.explanation: Record | None = None

    @property
    def wants_garbage(self) -> bool:
        return self.explanation is None and self._attempts < _ATTEMPTS

    def explain(self, objects: list[object]) -> None:
        with looking():
            tensor = max(filter(is_array, objects), key=visible_bytes, default=None)
            if tensor is None:
                self._attempts += bool(objects)
                return
            garbage = {id(each): each for each in objects}
            cycle = cycle_above(tensor, garbage)
            start = cycle[0]
            root = Root(
                getattr(start, "__qualname__", "") if type(start).__name__ == "function" else type(start).__name__,
                start,
            )
            lists = {id(each) for each in objects if type(each) in (list, tuple)}
            around = steps_of([root, *cycle], lists)
            to_tensor = steps_of([root, *shortest_path(start, tensor, garbage)], lists)
            names = [name for step in around[1:] if (name := name_in(step.label))]
            statement = keeping_statement(names, None, self._statements)
            module, is_context = module_of(type(start)), hasattr(type(start), "save_for_backward")
            is_library = not (is_user_module(module) or module == "builtins" or is_context)
            self.explanation = {
                "text": text_of(around),
                "toTensor": text_of(to_tensor),
                "keptAt": place_record(statement.place if statement else None),
                "library": module.partition(".")[0] if is_library else None,
                "isAutogradContext": is_context,
            }

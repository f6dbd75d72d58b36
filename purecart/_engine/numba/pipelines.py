"""numba's compiler, without the work that the engine has no use for.

By default a function is optimised three times and made into machine code, and all of that is done to it again
in each caller. Here only the outermost kernel is, once.
"""

from typing import Any

from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import CompilerBase, DefaultPassBuilder
from numba.core.typed_passes import NopythonRewrites
from numba.core.untyped_passes import InlineClosureLikes, WithLifting

NEEDLESS = (
    WithLifting,
    InlineClosureLikes,
    NopythonRewrites,
)  # for `with`, comprehensions and array arithmetic


class _MachineCode(JITCodeLibrary):  # type: ignore[misc]
    def _optimize_functions(self, module: Any) -> None:
        module.data_layout = self._codegen._data_layout

    def _optimize_final_module(self) -> None:
        passes = self._codegen._module_pass_manager()
        if isinstance(passes, tuple):
            passes[0].run(self._final_module, passes[1])
        else:  # before numba 0.62
            passes.run(self._final_module)


class _Intermediate(_MachineCode):
    """Code that is only ever linked into other kernels."""

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True

    def get_pointer_to_function(self, name: str) -> int:
        self._ensure_finalized()
        return 0

    @property
    def codegen(self) -> Any:
        return self

    def set_env(self, name: str, environment: object) -> None:
        """There is no machine code to tell where its Python objects are."""


class Outer(CompilerBase):  # type: ignore[misc]
    """For a kernel that is called from Python, or by its address."""

    library_class: type = _MachineCode

    def define_pipelines(self) -> list[Any]:
        state = self.state
        state.library = self.library_class(state.targetctx.codegen(), state.func_id.func_qualname)
        state.library.enable_object_caching()
        pipeline = DefaultPassBuilder.define_nopython_pipeline(state)
        pipeline.passes = [step for step in pipeline.passes if step[0] not in NEEDLESS]
        pipeline.finalize()
        return [pipeline]


class Inner(Outer):
    """For a kernel that other kernels call."""

    library_class = _Intermediate

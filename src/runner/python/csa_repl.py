"""The `python_repl` tool: runs each piece of code in one lasting module."""

import ast
import importlib
import itertools
import linecache
import sys
import types

from csa_worker import serve

# As `__main__`, what the code defines can be pickled, which multiprocessing needs.
repl, session = sys.modules["__main__"], types.ModuleType("__main__")
sys.modules["__main__"] = session
sys.path[0] = ""
numbers = itertools.count(1)


def run(request):
    code, name = request["code"], f"<call {next(numbers)}>"
    linecache.cache[name] = (len(code), None, code.splitlines(True), name)
    # The agent may have written or installed a module since the last call.
    importlib.invalidate_caches()
    tree = compile(code, name, "exec", ast.PyCF_ONLY_AST)
    last = tree.body.pop() if tree.body and isinstance(tree.body[-1], ast.Expr) else None
    exec(compile(tree, name, "exec"), vars(session))
    if last:
        sys.displayhook(eval(compile(ast.Expression(last.value), name, "eval"), vars(session)))


serve(run)

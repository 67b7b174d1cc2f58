"""Checks that each layer of dtype-dataset uses only those below it, and that only `exec` starts threads."""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
SOURCE = ROOT / "dtype-dataset" / "src"
STARTS_THREADS = re.compile(r"\bthread::(spawn|scope|Builder)\b|\brayon\b|\btokio::runtime\b")


def code(path: Path) -> str:
    """The text of a source file without its comments and tests."""
    return re.sub(r"//.*", "", path.read_text().split("#[cfg(test)]\nmod tests")[0])


def layer_faults() -> Iterator[str]:
    """Each use of a higher layer. `lib.rs` declares the layers from the bottom up."""
    layers = re.findall(r"^(?:pub )?mod (\w+);", code(SOURCE / "lib.rs"), re.MULTILINE)
    for height, layer in enumerate(layers):
        for path in sorted((SOURCE / layer).rglob("*.rs")):
            depth = len(path.relative_to(SOURCE).parts) - (path.name == "mod.rs")
            # A name that lib.rs re-exports could come from any layer, so it is refused too.
            for used in re.findall(rf"\b(?:crate::|(?:super::){{{depth}}})(\w+|\{{)", code(path)):
                if used not in layers[: height + 1]:
                    yield f"{path.relative_to(ROOT)}: `{layer}` may not use `crate::{used}`"


def thread_faults() -> Iterator[str]:
    """Each file that starts a thread. `npy::load` may, since it lies below `exec` and joins its threads."""
    allowed = [SOURCE / "exec", ROOT / "dtype-codec" / "src" / "npy" / "load.rs"]
    for path in sorted(ROOT.glob("dtype*/src/**/*.rs")):
        if not any(map(path.is_relative_to, allowed)) and (found := STARTS_THREADS.search(code(path))):
            yield f"{path.relative_to(ROOT)}: only `exec` may use `{found[0]}`"


if __name__ == "__main__":
    sys.exit("\n".join([*layer_faults(), *thread_faults()]) or None)

"""Makes or reuses a pinned Python environment. As a script: prints the interpreter of the one named."""

import os
import subprocess
import sys
import venv
from importlib.metadata import distributions
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent

# Keeps the peers on this machine: Spark on loopback, Hugging Face and Daft off the network.
OFFLINE = {
    "SPARK_LOCAL_IP": "127.0.0.1",
    "DO_NOT_TRACK": "1",
    "HF_HUB_OFFLINE": "1",
    "HF_DATASETS_OFFLINE": "1",
    "HF_HUB_DISABLE_TELEMETRY": "1",
}


def installed(name: str) -> dict[str, str]:
    """The version of each package in the environment `name`."""
    folders = [str(folder) for folder in home(name).glob("lib/python*/site-packages")]
    return {found.name.lower().replace("_", "-"): found.version for found in distributions(path=folders)}


def home(name: str) -> Path:
    """The folder of the environment `name`."""
    return Path(os.environ.get("DTYPE_VENVS", ROOT / ".venvs")).absolute() / name


def from_conda_forge(name: str, *packages: str) -> None:
    """Makes the environment `name`."""
    create = ["micromamba", "create", "--yes", "--quiet", "--prefix", str(home(name))]
    subprocess.run(
        [*create, "--override-channels", "--channel", "conda-forge", *packages], check=True, stdout=sys.stderr
    )


def interpreter(name: str) -> Path:
    """The Python of an environment that holds all of `requirements/NAME.txt`."""
    python = home(name) / "bin" / "python"
    if not python.exists() and name == "torch":
        # PyPI's build does not import without several gigabytes of CUDA libraries.
        from_conda_forge(name, "python=3.11", "pytorch-cpu=2.13.0", "torchvision=0.28.0=cpu*", "numpy=2.4.6")
    elif not python.exists():
        venv.create(home(name), symlinks=True)
    lines = (ROOT / "peers" / "requirements" / f"{name}.txt").read_text().splitlines()
    present = {f"{package}=={version}" for package, version in installed(name).items()}
    missing = [pin for pin in lines if pin and not pin.startswith("#") and pin not in present]
    if missing:
        pip = [str(Path(sys.base_prefix) / "bin" / "python3"), "-m", "pip", "--python", str(python)]
        subprocess.run(
            [*pip, "install", "--quiet", "--no-deps", "--no-compile", *missing], check=True, stdout=sys.stderr
        )
    return python


def weed() -> Path:
    """SeaweedFS, whose `server -s3` is a real S3 server."""
    program = home("weed") / "bin" / "weed"
    if not program.exists():
        from_conda_forge("weed", "seaweedfs=4.18")
    return program


if __name__ == "__main__":
    print(interpreter(sys.argv[1]))

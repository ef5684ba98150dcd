"""Print the lowest version that pyproject.toml allows of each package, as constraints for pip."""

import re
import tomllib
from itertools import chain
from pathlib import Path

pyproject = Path(__file__).parent.parent / "pyproject.toml"
project = tomllib.loads(pyproject.read_text(encoding="utf-8"))["project"]
for requirement in chain(project["dependencies"], *project["optional-dependencies"].values()):
    if bounded := re.match(r"([\w.-]+)[^;]*?>=([\w.]+)", requirement):
        print(f"{bounded[1]}=={bounded[2]}")

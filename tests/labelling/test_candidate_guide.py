"""The guide in docs/architecture.md works when it is followed on a copy of the package."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import suffuse

# The classes differ only in their spread, which no built-in candidate can use.
PROGRAM = """
import numpy as np, suffuse as sf
truth = np.arange(800) % 2
X = np.random.default_rng(0).normal(size=(800, 30)) * (1 + truth[:, None])
result = sf.label(X[:600], dict(enumerate(truth[:200])))
assert next(iter(result.blend)) == "naive Bayes", result.blend
result.model.save("model")
assert (sf.load_model("model").predict(X[600:]).labels == truth[600:]).mean() > 0.9
"""


def test_one_file_and_one_line_add_a_candidate(tmp_path):
    guide = (Path(__file__).parents[2] / "docs/architecture.md").read_text("utf-8")
    example = re.search(r"## Adding a candidate.*?```py\n(.*?)```", guide, re.DOTALL)[1]
    package = shutil.copytree(Path(suffuse.__file__).parent, tmp_path / "suffuse")
    folder = package / "labelling" / "candidates"
    (folder / "bayes.py").write_text(example)
    listing = folder / "__init__.py"
    listing.write_text(listing.read_text().replace("BUILT_IN = (", 'BUILT_IN = ("bayes", '))
    environment = os.environ | {"PYTHONPATH": str(tmp_path)}
    subprocess.run([sys.executable, "-c", PROGRAM], cwd=tmp_path, env=environment, check=True)

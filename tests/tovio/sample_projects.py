"""A small Python project and a small TypeScript one. Each has a bug: a discount is taken off twice."""

import json
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

from tests.support import ROOT

PYTHON = {
    ".gitignore": ".venv\n",
    "pyproject.toml": '[tool.pytest.ini_options]\naddopts = "--disable-plugin-autoload"\n',
    "src/shop/__init__.py": "",
    "src/shop/cart.py": (
        "def discounted(price, percent):\n    return price * (100 - percent) / 100\n\n\n"
        "def total(prices, percent=0):\n    return discounted(sum(discounted(p, percent) for p in prices), percent)\n"
    ),
    "tests/test_cart.py": "from shop.cart import total\n\n\ndef test_total():\n    assert total([1, 2]) == 3\n",
}
TYPESCRIPT = {
    ".gitignore": "node_modules\ndist\n",
    "package.json": json.dumps({"type": "module", "scripts": {"test": "tsc && node --test dist/tests/cart.test.js"}}),
    "tsconfig.json": json.dumps(
        {"compilerOptions": {"strict": True, "outDir": "dist", "rootDir": ".", "module": "nodenext", "lib": ["es5"]}}
    ),
    "src/cart.ts": (
        "const discounted = (price: number, percent: number) => (price * (100 - percent)) / 100;\n\n"
        "export function total(prices: number[], percent = 0): number {\n"
        "  return discounted(prices.reduce((sum, p) => sum + discounted(p, percent), 0), percent);\n}\n"
    ),
    "tests/cart.test.ts": (
        'import { total } from "../src/cart.js";\n\nif (total([1, 2]) !== 3) throw new Error("no discount");\n'
    ),
}


def install_python(project):
    """Gives it a virtual environment, with itself as an editable package, and the tools that the tests have."""
    venv = project.path / ".venv"
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", venv], check=True)
    packages = next(venv.glob("lib/*/site-packages"))
    (packages / "shop.pth").write_text(str(project.path / "src"))
    for name in "pytest", "_pytest", "pluggy", "iniconfig", "packaging", "pygments":
        shutil.copytree(Path(sysconfig.get_path("purelib"), name), packages / name)
    shutil.copy(Path(sysconfig.get_path("purelib"), "py.py"), packages)
    shutil.copy(Path(sysconfig.get_path("scripts"), "ruff"), venv / "bin")


def install_typescript(project):
    modules = project.path / "node_modules"
    shutil.copytree(ROOT / "tests/node_modules/typescript", modules / "typescript")
    (modules / ".bin").mkdir()
    (modules / ".bin/tsc").symlink_to("../typescript/bin/tsc")

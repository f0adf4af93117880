"""Builds every ``.pyx`` file of the package; the metadata is in ``pyproject.toml``."""

import os
from pathlib import Path

from Cython.Build import cythonize
from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext

NATIVE = Path("skbandit", "_native")
# Cython writes its support code, such as memoryviews, once into this module and not into each.
SHARED = "skbandit._native._cyutility"
# Without fused multiply-adds the vector and portable kernels round alike.
GNU_FLAGS = ["-g0", "-ffp-contract=off", "-fno-math-errno"]
MSVC_FLAGS = ["/O2", "/std:c11", "/fp:precise", "/utf-8"]
# These run faster at -O3. The others run as fast at -O1, which compiles in half the time.
INNER_LOOPS = {
    "_native": ["kernels"],
    "features": ["_names", "_rows"],
    "feedback": ["_measures"],
    "learning.optimizers": ["_adagrad", "_dual", "_sgd", "_standardiser"],
    "learning.rules": ["_norms"],
    "learning.rules.default": ["_answer", "_likelihood", "_reward"],
    "structures": ["_base", "_chain", "_dense", "_items", "_label_set", "_products"],
    "supervised.solvers": ["_quasi_newton"],
}
DIRECTIVES = {
    "language_level": 3,
    "boundscheck": False,
    "cdivision": True,
    "wraparound": False,
    # Less generated code. Functions are plain built-ins, which keep their signatures.
    "auto_pickle": False,
    "autotestdict": False,
    "binding": False,
    "embedsignature": True,
    "embedsignature.format": "clinic",
}


class BuildWithFlags(build_ext):
    def build_extensions(self):
        is_msvc = self.compiler.compiler_type == "msvc"
        for extension in self.extensions:
            package, _, module = extension.name.removeprefix("skbandit.").rpartition(".")
            level = "-O3" if module in INNER_LOOPS.get(package, ()) else "-O1"
            extension.extra_compile_args = MSVC_FLAGS if is_msvc else [level, *GNU_FLAGS]
        super().build_extensions()


extensions = [Extension(SHARED, [(NATIVE / "_cyutility.c").as_posix()])] + [
    Extension(
        ".".join(source.with_suffix("").parts),
        [source.as_posix()],
        depends=[header.as_posix() for header in NATIVE.glob("*.h")],
        include_dirs=[NATIVE.as_posix()],
    )
    for source in sorted(Path("skbandit").rglob("*.pyx"))
]

if __name__ == "__main__":  # Cython's worker processes may import this file
    setup(
        ext_modules=cythonize(
            extensions,
            build_dir="build",
            nthreads=os.cpu_count(),
            compiler_directives=DIRECTIVES,
            shared_utility_qualified_name=SHARED,
        ),
        cmdclass={"build_ext": BuildWithFlags},
        options={"build_ext": {"parallel": os.cpu_count()}},
    )

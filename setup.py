"""The package is described in pyproject.toml. This only keeps one build out of the next."""

import shutil

from setuptools import setup
from setuptools.command.build import build


class FreshBuild(build):
    """setuptools packs all that it finds in build/, files since deleted from the source too."""

    def run(self) -> None:
        shutil.rmtree(self.build_lib, ignore_errors=True)
        super().run()


setup(cmdclass={"build": FreshBuild})

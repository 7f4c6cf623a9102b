"""What pyproject.toml cannot say: the cffi extension, and packages gathered from several directories."""

from setuptools import find_packages, setup

setup(
    packages=[*find_packages("host"), *find_packages("model"), *find_packages("sim"), "pulsegate_kernel"],
    cffi_modules=["sim/pulsegate_sim/build_csim.py:builder"],
)

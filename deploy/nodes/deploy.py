"""Sets enroot, pyxis and enroot's AppArmor profile up alike on Ubuntu nodes that already run Slurm.

    pyinfra gpu01,gpu02,login deploy.py --sudo --dry

Include the hosts that submit jobs, since srun's container flags come from pyxis. DEFAULTS lists what --data can change.
"""

from pathlib import Path

from pyinfra import host
from pyinfra.facts.files import File, FindInFile
from pyinfra.facts.server import Command
from pyinfra.operations import apt, files, server
from pyinfra.operations.util import any_changed

DEFAULTS = {
    "enroot_version": "4.2.1",
    "pyxis_version": "0.24.0",
    "slurm_headers": "libslurm-dev",  # of the release that runs here: slurm-smd-dev for SchedMD's packages
    "slurm_folder": "/etc/slurm",
    "scratch": "/var/tmp/enroot",  # where images are unpacked; best on a node's own NVMe
}
setting = {name: str(host.data.get(name, default)) for name, default in DEFAULTS.items()}
here = Path(__file__).parent

apt.packages(
    name="Install what builds pyxis",
    packages=["build-essential", "curl", setting["slurm_headers"]],
    update=True,
    cache_time=3600,
)

enroot = setting["enroot_version"]
architecture = host.get_fact(Command, "dpkg --print-architecture")
if host.get_fact(Command, "enroot version 2>/dev/null || true") != enroot:
    for package in ("enroot", "enroot+caps"):  # the second lets users import images
        apt.deb(
            name=f"Install {package}",
            src=f"https://github.com/NVIDIA/enroot/releases/download/v{enroot}/{package}_{enroot}-1_{architecture}.deb",
        )
files.directory(name="Make enroot's scratch folder", path=setting["scratch"], mode="1777")
files.template(name="Configure enroot", src=str(here / "enroot.conf.j2"), dest="/etc/enroot/enroot.conf", **setting)

# Ubuntu restricts user namespaces from 23.10 on. Older AppArmor cannot even parse the profile.
if host.get_fact(File, "/proc/sys/kernel/apparmor_restrict_unprivileged_userns"):
    profile = files.put(name="Install the AppArmor profile", src=str(here / "apparmor"), dest="/etc/apparmor.d/enroot")
    server.shell(name="Load it", commands="apparmor_parser --replace /etc/apparmor.d/enroot", _if=profile.did_change)

# pyxis works only with the Slurm release that it was compiled against, so an upgrade builds it again.
pyxis = setting["pyxis_version"]
build, stamp = f"{pyxis} {host.get_fact(Command, 'srun --version')}", "/usr/local/share/pyxis/built-for"
changes = []
if not host.get_fact(FindInFile, stamp, f"^{build}$"):
    archive = f"https://github.com/NVIDIA/pyxis/archive/refs/tags/v{pyxis}.tar.gz"
    steps = f'cd "$(mktemp -d)" && curl -fsSL {archive} | tar xz && make -C pyxis-{pyxis} install'
    changes.append(server.shell(name="Build pyxis", commands=[steps, f"echo '{build}' > {stamp}"]))
changes.append(
    files.line(
        name="Load pyxis in Slurm",
        path=f"{setting['slurm_folder']}/plugstack.conf",
        line="include /usr/local/share/pyxis/pyxis.conf",
    )
)
if host.get_fact(Command, "pgrep -x slurmd || true"):
    server.shell(
        name="Restart slurmd, which keeps its jobs", commands="systemctl restart slurmd", _if=any_changed(*changes)
    )

"""Prints, as JSON, the files that this interpreter needs in order to run."""

import glob
import json
import os
import re
import subprocess
import sys
import sysconfig

program = os.path.realpath(sys.executable)
folders = [path for path in sys.path if os.path.exists(path)]
extensions = [file for folder in folders for file in glob.glob(os.path.join(glob.escape(folder), "*.so"))]
linked = subprocess.run(["ldd", program, *extensions], capture_output=True, text=True, check=False).stdout
zones = (sysconfig.get_config_var("TZPATH") or "").split(os.pathsep)
packages = [os.path.join(folder, name) for folder in folders for name in ("site-packages", "dist-packages")]
installation = {
    "program": program,
    "version": f"{sys.version_info.major}.{sys.version_info.minor}",
    "home": f"{sys.base_prefix}:{sys.base_exec_prefix}",
    "folders": folders + [zone for zone in zones if os.path.isdir(zone)],
    "libraries": sorted({os.path.normpath(path) for path in re.findall(r"\s(/.*) \(0x", linked)}),
    "packages": [folder for folder in packages if os.path.isdir(folder) and not os.path.islink(folder)],
}
print(json.dumps(installation))

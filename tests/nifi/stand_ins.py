"""Build the classes in `stand-ins/`, which take the place of components that this NiFi lacks."""

from __future__ import annotations

import shutil
import subprocess
import tempfile
import zipfile
from pathlib import Path

from install import EXTENSIONS_BUNDLE, VERSION, java_home, pack_extensions, resolve

PACKAGE = "org.penstock.standin"
BUNDLE = "stand-ins-nar"
SOURCES = sorted((Path(__file__).resolve().parent / "stand-ins").glob("*.java"))
LIBRARIES = [f"com.bazaarvoice.jolt:{name}:0.1.8" for name in ("jolt-core", "json-utils")]
TYPES = {source.stem: f"{PACKAGE}.{source.stem}" for source in SOURCES if source.stem != "StandIn"}


def build(home: Path) -> Path:
    """Return a directory with their NAR, which is made again when a source is newer."""
    nar = home / "stand-ins" / f"{BUNDLE}-{VERSION}.nar"
    if nar.exists() and all(source.stat().st_mtime < nar.stat().st_mtime for source in SOURCES):
        return nar.parent
    with tempfile.TemporaryDirectory() as name:
        jars, classes, provided = (Path(name, part) for part in ("jars", "classes", "provided"))
        resolve(LIBRARIES, jars, transitive=False)
        for parent in ("nifi-jetty-nar", "nifi-standard-services-api-nar"):
            with zipfile.ZipFile(home / "lib" / f"{parent}-{VERSION}.nar") as archive:
                archive.extractall(provided)
        path = [jar for directory in (jars, provided, home / "extensions") for jar in directory.rglob("*.jar")]
        javac = [java_home() / "bin/javac", "-proc:none", "-d", classes, "-cp", ":".join(map(str, path))]
        subprocess.run([*map(str, javac), *SOURCES], check=True)
        services = classes / "META-INF/services"
        services.mkdir(parents=True)
        for source in (source for source in SOURCES if source.stem in TYPES):
            kind = "controller.ControllerService" if "extends StandIn" in source.read_text() else "processor.Processor"
            with (services / f"org.apache.nifi.{kind}").open("a") as listing:
                print(TYPES[source.stem], file=listing)
        Path(shutil.make_archive(f"{name}/made", "zip", classes)).rename(jars / "stand-ins-1.jar")
        nar.parent.mkdir(exist_ok=True)
        pack_extensions(nar, jars, home / "lib", BUNDLE, EXTENSIONS_BUNDLE)
    return nar.parent

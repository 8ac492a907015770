"""Wheels in a local folder, and a check's outcome in the terms of the dependency tests."""

import zipfile


def wheel(folder, name, version, code, *, script=None, requires=()):
    about = f"{name}-{version}.dist-info"
    metadata = f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n"
    files = {
        f"{name}/__init__.py": code,
        f"{about}/METADATA": metadata + "".join(f"Requires-Dist: {each}\n" for each in requires),
        f"{about}/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
    }
    if script:
        files[f"{about}/entry_points.txt"] = f"[console_scripts]\n{script} = {name}:main\n"
    files[f"{about}/RECORD"] = "".join(f"{path},,\n" for path in (*files, f"{about}/RECORD"))
    path = folder / f"{name}-{version}-py3-none-any.whl"
    with zipfile.ZipFile(path, "w") as archive:
        for inside, content in files.items():
            archive.writestr(inside, content)
    return path


def config(command, top=""):
    entry = f"{{command: '{command}', format: number, deterministic: true}}"
    return f"{top}\nbenchmarks:\n  cost: {entry}\n"


def values(outcome):
    assert outcome.result, outcome.text
    assert outcome.case["baseline"], outcome.text
    return outcome.case["baseline"][0], outcome.case["candidate"][0]


def unmeasured(outcome):
    caveats = outcome.result["caveats"]
    return "".join(each["text"] for each in caveats if each["kind"] == "dependencies-not-measured")

"""What the files of a JVM project say."""

from xml.etree import ElementTree

SOURCES = (".java", ".kt", ".scala", ".groovy")
GRADLE_BUILDS = ("build.gradle", "build.gradle.kts")


def pom(content: str | bytes) -> ElementTree.Element:
    """Without namespaces. It is empty if it is damaged, which Maven will report."""
    try:
        project = ElementTree.fromstring(content.strip())
    except (ElementTree.ParseError, ValueError, LookupError):
        return ElementTree.Element("project")
    for element in project.iter():
        element.tag = element.tag.rpartition("}")[2]
        element.text = (element.text or "").strip()
    return project

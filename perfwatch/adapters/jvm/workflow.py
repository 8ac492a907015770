"""Setting up Java in a CI job. Maven and Gradle download what they need as they build."""

import re
from collections.abc import Sequence
from pathlib import PurePosixPath

from perfwatch.measure.suite.language import Language
from perfwatch.measure.suite.survey import Survey
from perfwatch.model.ci_setup import CiSetup, DownloadCache, SetupAction

_MANIFESTS = ("pom.xml", "build.gradle", "build.gradle.kts")
_ASKED = re.compile(
    r"(?:<(?:maven\.compiler\.)?(?:release|source|target)>|<(?:java|jdk|javac)\.(?:version|target)>"
    r"|JavaLanguageVersion\.of\(|jvmToolchain\(|JavaVersion\.VERSION_)\s*(\d+)"
)
# The releases with long support. A newer JDK than a project needs may refuse its old plugins.
_LASTING = (17, 21, 25)
_CACHES = [
    DownloadCache("~/.m2/repository", "MAVEN_OPTS", "-Dmaven.repo.local={}"),
    DownloadCache("~/.gradle/caches", "GRADLE_USER_HOME"),
]


def _set_up(survey: Survey, places: Sequence[PurePosixPath]) -> CiSetup:
    texts = (survey.text(path) for name in _MANIFESTS for path in survey.named(name))
    asked = max((int(each) for text in texts for each in _ASKED.findall(text)), default=0)
    version = str(next((each for each in _LASTING if each >= asked), asked))
    inputs = {"distribution": "temurin", "java-version": version}
    commit = "b6effb05e454b25005698d916606bdc6ffcbf961"
    return CiSetup(
        "Java",
        caches=_CACHES,
        listed_in=_MANIFESTS,
        action=SetupAction("actions/setup-java", commit, "v5.7.0", inputs),
        image=f"maven:3-eclipse-temurin-{version}",
        instead_of_image=["default-jdk-headless", "maven"],
    )


LANGUAGE = Language(
    "jmh|java|mvnw?|gradlew?",
    _MANIFESTS,
    _set_up,
    "On the JVM, write a JMH benchmark.",
    r"\b(mvn|gradle)w? +(\S+ +)*test\b",
)

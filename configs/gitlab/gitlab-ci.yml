# Gives every merge request a verdict and one note. Copy into .gitlab-ci.yml.
#
# Add a masked CI/CD variable GITLAB_TOKEN: a project access token with the scope `api` and the
# role Reporter. Limit it to the environment `perfwatch`, and the measuring job never gets it.
.perfwatch:
  image: python:3.12
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
  before_script:
    - python3 -m venv /tmp/perfwatch
    # HOST and OWNER are placeholders, as perfwatch has no public address yet, and the package
    # of that name on PyPI is another project. Name your copy, and a commit in place of main.
    - /tmp/perfwatch/bin/pip install --quiet git+https://HOST/OWNER/perfwatch.git@main

perfwatch:
  extends: .perfwatch
  script:
    # Install what your benchmarks need here.
    - /tmp/perfwatch/bin/perfwatch ci --comment never --output perfwatch-report
  artifacts:
    when: always
    paths: [perfwatch-report]

perfwatch note:
  extends: .perfwatch
  needs: [perfwatch]
  when: always
  # The first job is the gate.
  allow_failure: true
  environment:
    name: perfwatch
    action: access
  variables:
    GIT_STRATEGY: none
  script:
    - /tmp/perfwatch/bin/perfwatch publish perfwatch-report/*.json

# For a pipeline schedule. It pushes its records to the branch perfwatch-data with the job's token,
# so allow Git push requests under Settings > CI/CD > Job token permissions.
perfwatch nightly:
  extends: .perfwatch
  rules:
    - if: $CI_PIPELINE_SOURCE == "schedule" && $CI_COMMIT_BRANCH == $CI_DEFAULT_BRANCH
  script:
    # Install what your benchmarks need here.
    - /tmp/perfwatch/bin/perfwatch ci --output perfwatch-report
  artifacts:
    when: always
    paths: [perfwatch-report]

site_name: skbandit
site_description: Structured prediction from bandit feedback, as scikit-learn estimators
strict: true
validation:
  omitted_files: warn
  unrecognized_links: warn
  anchors: warn

theme:
  name: readthedocs

markdown_extensions:
  - admonition
  - toc:
      permalink: true

hooks: [docs/hooks.py]
exclude_docs: |
  hooks.py
  __pycache__/

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          options:
            docstring_style: numpy
            docstring_section_style: list
            docstring_options:
              warn_unknown_params: false
              warn_missing_types: false
            extensions: ["docs/hooks.py:FilledInDocstrings"]
            allow_inspection: false
            inherited_members: true
            filters: ["!^_"]
            show_root_heading: true
            show_source: false
            show_bases: false

nav:
  - index.md
  - A classifier that serves and learns:
      - data-frames.md
      - serving.md
      - feedback.md
      - priors.md
      - not-learning.md
      - tuning.md
      - shipping.md
      - saving.md
  - Tagging and reranking:
      - tagging.md
      - reranking.md
      - lattices.md
      - supervised.md
  - The paper:
      - algorithms.md
      - sharding.md
      - extending.md
  - Reference:
      - command-line.md
      - file-formats.md
      - migrating.md
      - default-rule.md
      - limits.md
      - glossary.md
  - Benchmarks:
      - benchmarks/index.md
      - benchmarks/scoreboard.md
      - benchmarks/nonlinear.md
      - benchmarks/learning.md
      - benchmarks/paper.md
      - benchmarks/real-feedback.md
      - benchmarks/shipping.md
      - benchmarks/serving.md
      - benchmarks/supervised.md
      - benchmarks/translation.md
      - benchmarks/speed.md
      - benchmarks/data.md
  - API reference:
      - api/estimators.md
      - api/supervised.md
      - api/inputs.md
      - api/feedback.md
      - api/serving.md
      - api/files.md
  - For contributors:
      - architecture.md
      - building.md

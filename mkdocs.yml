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
  - Guide:
      - Choosing: choosing.md
      - feedback.md
      - priors.md
      - How much feedback: how-much-feedback.md
      - serving.md
      - Not learning?: not-learning.md
      - logs.md
      - shipping.md
      - Data frames: data-frames.md
      - tuning.md
      - supervised.md
      - slates.md
      - label-sets.md
      - lattices.md
      - extending.md
      - sharding.md
      - saving.md
      - command-line.md
      - file-formats.md
      - vowpal-wabbit.md
      - limits.md
      - building.md
      - glossary.md
  - How it works:
      - algorithms.md
      - default-rule.md
      - architecture.md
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

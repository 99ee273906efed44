site_name: mset-gym
site_description: Gymnasium environments for adversarial m-set bandits
use_directory_urls: false # so that the pages also open straight from disk
exclude_docs: hooks/
watch: [README.md, examples, mset_gym, agents]

nav:
  - Home: index.md
  - Install and run: repository/README.md # hooks/repository.py puts the README here
  - tutorial.md
  - Games:
      - environments.md
      - choice-models.md
      - action-sets.md
      - games.md
      - vector-envs.md
      - rendering.md
  - Rewards:
      - adversaries.md
      - own-data.md
  - Agents:
      - Reference agents: agents.md
      - outside-agents.md
      - agent-kit.md
      - stable-baselines3.md
      - other-libraries.md
  - Experiments:
      - comparing.md
      - tuning.md
      - results.md
      - figures.md
      - command-line.md
  - Theory:
      - theorems.md
      - tsallis-w.md
      - choice-bounds.md
      - ftpl.md
      - bibliography.md
  - Findings:
      - leaderboard.md
      - tuned-rivals.md
      - measurements.md
      - mnl.md
      - cascade.md
      - speed.md
  - Look-up:
      - reference.md # hooks/reference.py adds a page for each package after it
      - limits.md
      - architecture.md

validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

theme:
  name: material
  font: false # the site loads nothing from other hosts
  features: [content.code.copy, navigation.footer, navigation.sections, search.highlight]
  palette:
    primary: blue grey
    accent: blue
extra:
  generator: false
extra_css: [site.css]

markdown_extensions:
  - pymdownx.highlight
  - pymdownx.superfences
  - toc:
      permalink: true
      # The anchors that Git hosts give to headings, so that one link serves both.
      slugify: !!python/object/apply:pymdownx.slugs.slugify { kwds: { case: lower } }

hooks:
  - docs/hooks/reference.py
  - docs/hooks/repository.py

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [., agents]
          options:
            docstring_options: { warn_unknown_params: false, warn_missing_types: false }
            docstring_section_style: list
            filters: # private names, and the methods of parts that only the suite calls
              - "!^_"
              - "!^(best_expected|check_listable|contenders|draw|forecast|oracle|prefixes|size_chances)$"
            line_length: 100
            members_order: source
            merge_init_into_class: true
            separate_signature: true
            show_root_full_path: false
            show_root_heading: true
            show_source: false

# The stage graph (format 1), run for each table in params.yaml. Airflow runs these same stages.
#
# augment and train are pure, so DVC caches them. The others read the store, which DVC cannot
# see: they always run, keep what they wrote, and return at once when nothing is new.
#
# store/bin links to the rarecast that made the workspace, for shells that have none on PATH.
stages:
  validate:
    foreach: ${tables}
    do:
      cmd: env PATH="$PATH:store/bin" rarecast stage validate ${item}
      always_changed: true
      deps:
        - data/${item}
      outs:
        - build/${item}/validate.json: &note {cache: false, persist: true}
  features:
    foreach: ${tables}
    do:
      cmd: env PATH="$PATH:store/bin" rarecast stage features ${item}
      always_changed: true
      deps:
        - build/${item}/validate.json
      outs:
        - build/${item}/features.json: *note
        - build/${item}/training.parquet: *note
        - build/${item}/recipe.json: *note
  monitor:
    foreach: ${tables}
    do:
      cmd: env PATH="$PATH:store/bin" rarecast stage monitor ${item}
      always_changed: true
      deps:
        - build/${item}/features.json
      outs:
        - build/${item}/monitor.json: *note
  augment:
    foreach: ${tables}
    do:
      cmd: env PATH="$PATH:store/bin" rarecast stage augment ${item}
      deps:
        - build/${item}/training.parquet
        - build/${item}/recipe.json
      outs:
        - build/${item}/augmentation.json
  train:
    foreach: ${tables}
    do:
      cmd: env PATH="$PATH:store/bin" rarecast stage train ${item}
      deps:
        - build/${item}/training.parquet
        - build/${item}/recipe.json
        - build/${item}/augmentation.json
      outs:
        - build/${item}/challenger
      metrics:
        - build/${item}/metrics.json
      plots:
        - build/${item}/precision_recall.json:
            x: recall
            y: precision
            title: ${item}, on held-out rows
  promote:
    foreach: ${tables}
    do:
      cmd: env PATH="$PATH:store/bin" rarecast stage promote ${item}
      always_changed: true
      deps:
        - build/${item}/monitor.json
        - build/${item}/challenger
      outs:
        - build/${item}/promote.json: *note
  score:
    foreach: ${tables}
    do:
      cmd: env PATH="$PATH:store/bin" rarecast stage score ${item}
      always_changed: true
      deps:
        - build/${item}/promote.json
      outs:
        - build/${item}/score.json: *note

# Lets `dvc exp run -S pipelines/<table>.yaml:model.seed=1` reach each table's settings.
params:
  - pipelines/

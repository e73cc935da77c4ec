# The deployments. `cadrisk serve` applies this file, with the hour and time zone of cadrisk.toml.
# A run uses the workspace in its `workspace` parameter, or else the worker's CADRISK_WORKSPACE.
name: cadrisk

build:
  - cad_tasks.flows.server.serve.local_zone:
      id: machine
push: []
# The worker imports the flows from the installed package, so there is nothing to fetch.
pull: []

definitions:
  work_pool: &work_pool
    name: cadrisk

deployments:
  - name: scheduled
    description: Load, validate, retrain, score, monitor, report and e-mail.
    entrypoint: cad_tasks.flows.nightly:nightly
    work_pool: *work_pool
    schedules:
      - slug: nightly
        cron: "0 2 * * *"
        timezone: "{{ machine.zone }}"

  - name: on-demand
    description: Load, score and record one file now.
    entrypoint: cad_tasks.flows.score:score
    work_pool: *work_pool

  - name: on-demand
    description: Rerun the five papers, as published and leak-free.
    entrypoint: cad_tasks.flows.replicate:replicate
    work_pool: *work_pool

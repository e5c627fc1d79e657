name: pipeline
path: /
access: authenticated
meta:
  title: Pipeline
components:
  - $ref: ./header.yaml
  - type: kpi
    label: Open amount
    dataSource:
      table: deals
      filter:
        - { field: stage, operator: in, value: [Lead, Offer] }
    kpiAggregate: { function: sum, field: amount }
  - type: kanban
    dataSource: { table: deals }
    kanbanGroupBy: { field: stage }

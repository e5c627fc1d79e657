name: announce-win
trigger:
  type: record
  table: deals
  events: [update]
  watchFields: [stage]
  condition:
    conditions:
      - { field: stage, operator: equals, value: Won }
actions:
  - name: post
    type: http
    operator: post
    props:
      url: https://chat.example.com/api/messages
      connection: chat
      body:
        text: "Won: {{trigger.data.record.title}}"

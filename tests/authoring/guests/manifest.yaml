name: guest
description: Does what its op says.
permissions:
  network: [https://api.test]
  environment: [GREETING]
  filesystem: [{read: data, as: /data}]
  skills: [calculator]
  state: true

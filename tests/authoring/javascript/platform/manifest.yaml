name: platform
description: Does what its op says.
permissions:
  network: [https://api.test, https://other.test]
  skills: [calculator]
  state: true

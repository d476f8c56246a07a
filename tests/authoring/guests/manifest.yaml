name: guest
permissions:
  network: [https://api.test]
  environment: [GREETING]
  filesystem: [{read: data, as: /data}]
  skills: [calculator]
  state: true
tools:
  guest: {description: Does what its op says.}
  negate: {description: Negates n.}
  draw: {description: Gives each kind of block., returns: content}
  unwritten: {description: The handler lacks it.}

name: packages
description: Uses the package that it is given.
permissions:
  network:
    - https://api.anthropic.com
    - https://api.github.com
    - https://api.openai.com
    - https://api.stripe.com
    - https://api.test

"""The benchmark's task as a Python component."""


class WitWorld:
    def count_vowels(self, text: str) -> int:
        return sum(letter in "aeiouAEIOU" for letter in text)

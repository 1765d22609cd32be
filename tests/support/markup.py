"""Reading a page without a browser."""

from html.parser import HTMLParser
from xml.etree.ElementTree import TreeBuilder


class Parser(HTMLParser):
    def __init__(self):
        super().__init__()
        self.tree = TreeBuilder()

    def handle_starttag(self, tag, attrs):
        if tag != "meta":
            self.tree.start(tag, dict(attrs))

    def handle_endtag(self, tag):
        self.tree.end(tag)

    def handle_data(self, data):
        self.tree.data(data)


def parsed(page):
    parser = Parser()
    parser.feed(page)
    return parser.tree.close()


def text(element):
    return " ".join("".join(element.itertext()).split())


def having(element, name):
    return [each for each in element.iter() if name in each.get("class", "").split()]


def by_id(page, id):
    return page.find(f".//*[@id='{id}']")

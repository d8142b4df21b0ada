"""super() through a diamond of mixins, with class methods and properties."""


class Handler:
    def __init__(self, name):
        self.name = name
        self.handled = 0

    @classmethod
    def named(cls, name):
        return cls(name.lower())

    @property
    def cost(self):
        return len(self.name)

    def handle(self, request):
        self.handled += 1
        return {"status": 200, "size": request["length"]}


class Limited(Handler):
    def __init__(self, name, limit=900):
        super().__init__(name)
        self.limit = limit

    def handle(self, request):
        if request["length"] > self.limit:
            return {"status": 413, "size": 0}
        return super().handle(request)


class Compressed(Handler):
    @property
    def cost(self):
        return super().cost + 3

    def handle(self, request):
        response = super().handle(request)
        response["size"] -= response["size"] // 3
        return response


class Endpoint(Limited, Compressed):
    @classmethod
    def named(cls, name):
        return super().named(name.strip("/"))

    def handle(self, request):
        response = super(Endpoint, self).handle(request)
        response["size"] += self.cost
        return response


def run(scale):
    total = 0
    for number in range(300 * scale):
        endpoint = Endpoint.named("/Orders/")
        for length in range(number % 100, 1000, 110):
            response = endpoint.handle({"length": length})
            total += response["size"] + response["status"]
    return total

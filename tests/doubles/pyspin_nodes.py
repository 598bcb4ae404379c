"""PySpin's exception, node maps and typed pointers, over a camera's `Features`."""

from collections.abc import Callable
from dataclasses import dataclass

ERRORS = {
    "SPINNAKER_ERR_NOT_INITIALIZED": -1002,
    "SPINNAKER_ERR_RESOURCE_IN_USE": -1004,
    "SPINNAKER_ERR_ACCESS_DENIED": -1005,
    "SPINNAKER_ERR_INVALID_HANDLE": -1006,
    "SPINNAKER_ERR_IO": -1010,
    "SPINNAKER_ERR_TIMEOUT": -1011,
    "SPINNAKER_ERR_ABORT": -1012,
    "SPINNAKER_ERR_GENICAM_OUT_OF_RANGE": -2002,
    "SPINNAKER_ERR_GENICAM_ACCESS": -2006,
    "SPINNAKER_ERR_GENICAM_DYNAMIC_CAST": -2008,
}


class SpinnakerException(Exception):
    def __init__(self, name):
        self.errorcode = ERRORS[f"SPINNAKER_ERR_{name}"]
        self.message = self.fullmessage = f"Spinnaker: [{self.errorcode}]"
        super().__init__(self.message)


@dataclass
class Feature:
    """Its type is that of `default`; a command has an `action` instead."""

    default: object = None
    choices: tuple = ()
    bounds: Callable | None = None
    step: float = 1
    unlocked: Callable = lambda: True
    selector: str | None = None
    action: Callable | None = None


class Features:
    """`on_access(name, writing)` may raise. Writes to a `stuck` name have no effect."""

    def __init__(self, table, on_access=lambda name, writing: None):
        self.table = table
        self.on_access = on_access
        self.values = {}
        self.stuck = set()

    def _key(self, name):
        selector = self.table[name].selector
        return (name, self[selector]) if selector else name

    def __getitem__(self, key):
        """By name, or by (name, selector's value)."""
        name, key = (key, self._key(key)) if isinstance(key, str) else (key[0], key)
        return self.values.get(key, self.table[name].default)

    def read(self, name):
        self.on_access(name, False)
        return self[name]

    def write(self, name, value):
        self.on_access(name, True)
        feature = self.table[name]
        if not feature.unlocked():
            raise SpinnakerException("GENICAM_ACCESS")
        if feature.action:
            return feature.action()
        if feature.bounds:
            low, high = feature.bounds()
            off_grid = type(value) is int and (value - low) % feature.step
            if off_grid or not low <= value <= high:
                raise SpinnakerException("GENICAM_OUT_OF_RANGE")
            if type(value) is float and feature.step:
                value = low + (value - low) // feature.step * feature.step
        if name not in self.stuck:
            self.values[self._key(name)] = value


class INode:
    def __init__(self, features, name):
        self._features, self._name = features, name
        self._feature = features.table[name]


class INodeMap:
    """While it lives, it counts as a reference to its camera."""

    def __init__(self, features, camera_pointer):
        self._features, self._camera_pointer = features, camera_pointer

    def GetNode(self, name):
        return INode(self._features, name) if name in self._features.table else None


class IEnumEntry:
    def __init__(self, choices, symbol):
        self._value, self._symbol = 1000 + choices.index(symbol), symbol

    def GetValue(self):
        return self._value

    def GetSymbolic(self):
        return self._symbol


class _Pointer(INode):
    _holds = object

    def __init__(self, node=None):
        super().__init__(node._features, node._name)
        feature = self._feature
        held = Callable if feature.action else tuple if feature.choices else type(feature.default)
        if self._holds not in (object, held):
            raise SpinnakerException("GENICAM_DYNAMIC_CAST")


class _Scalar(_Pointer):
    def GetValue(self, verify=False, ignore_cache=False):
        return self._features.read(self._name)

    def SetValue(self, value, verify=True):
        if type(value) is not self._holds:
            raise TypeError(f"{self._name} takes {self._holds}, not {type(value)}")
        self._features.write(self._name, value)


class _Number(_Scalar):
    def GetMin(self):
        return self._feature.bounds()[0]

    def GetMax(self):
        return self._feature.bounds()[1]


class CBooleanPtr(_Scalar):
    _holds = bool


class CFloatPtr(_Number):
    _holds = float


class CIntegerPtr(_Number):
    _holds = int

    def GetInc(self):
        return self._feature.step


class CValuePtr(_Pointer):
    def ToString(self, verify=False, ignore_cache=False):
        value = self._features.read(self._name)
        return str(int(value) if isinstance(value, bool) else value)


class CCommandPtr(_Pointer):
    _holds = Callable

    def Execute(self, verify=True):
        self._features.write(self._name, None)


class CEnumerationPtr(_Pointer):
    _holds = tuple

    def GetEntryByName(self, symbol):
        choices = self._feature.choices
        return IEnumEntry(choices, symbol) if symbol in choices else None

    def GetCurrentEntry(self, verify=False, ignore_cache=False):
        return IEnumEntry(self._feature.choices, self._features.read(self._name))

    def SetIntValue(self, value, verify=True):
        self._features.write(self._name, self._feature.choices[value - 1000])


def IsAvailable(node):
    return node is not None


def IsReadable(node):
    return isinstance(node, IEnumEntry) or (node is not None and not node._feature.action)


def IsWritable(node):
    return isinstance(node, INode) and node._feature.unlocked()

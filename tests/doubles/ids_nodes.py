"""The node map of the `ids_peak` double. Ranges, grids and locks are enforced by real GenApi."""

import contextlib

from genicam import genapi
from ids_peak import ids_peak as real
from ids_peak_ipl import ids_peak_ipl as ipl

_ERRORS = {
    genapi.OutOfRangeException: real.OutOfRangeException,
    genapi.AccessException: real.BadAccessException,
    genapi.InvalidArgumentException: real.InvalidArgumentException,
}
_LOCKED = "<pIsLocked>TLParamsLocked</pIsLocked>"
_READ_ONLY = "<pIsLocked>Always</pIsLocked>"
GAINS = ("AnalogAll", "DigitalRed", "DigitalGreen", "DigitalBlue")
# Each is the end of a grid of 0.01, which the sum of its steps passes in the last digit.
FASTEST_HZ, HIGHEST_GAIN = 60.98, 16.2
CHUNKS = ("ExposureTime", "Gain", "Timestamp")
COMMANDS = ("UserSetLoad", "AcquisitionStart", "AcquisitionStop", "TriggerSoftware")


def _enum(name, entries, value=None, lock=""):
    entries = entries if isinstance(entries, dict) else {e: i for i, e in enumerate(entries)}
    listed = "".join(
        f'<EnumEntry Name="{entry}"><Value>{code}</Value></EnumEntry>'
        for entry, code in entries.items()
    )
    start = entries[value or next(iter(entries))]
    return f'<Enumeration Name="{name}">{lock}{listed}<Value>{start}</Value></Enumeration>'


def _float(name, value, low, high, step=None, lock=None):
    return (
        f'<Float Name="{name}">'
        + (f"<pIsLocked>{lock}</pIsLocked>" if lock else "")
        + f"<Value>{value}</Value><Min>{low}</Min><Max>{high}</Max>"
        + (f"<Inc>{step}</Inc>" if step else "")
        + "</Float>"
    )


def _boolean(name, value, lock=""):
    return f'<Boolean Name="{name}">{lock}<Value>{int(value)}</Value></Boolean>'


def _formula(name, variable, formula):
    return (
        f'<IntSwissKnife Name="{name}"><pVariable Name="X">{variable}</pVariable>'
        f"<Formula>{formula}</Formula></IntSwissKnife>"
    )


def _axis(size, offset, step, side):
    return (
        f'<Integer Name="{size}">{_LOCKED}<pValue>{size}Held</pValue><Min>32</Min>'
        f"<pMax>{size}Room</pMax><Inc>{step}</Inc></Integer>"
        f'<Integer Name="{offset}">{_LOCKED}<pValue>{offset}Held</pValue><Min>0</Min>'
        f"<pMax>{offset}Room</pMax><Inc>{step}</Inc></Integer>"
        f'<Integer Name="{size}Held"><Value>{side}</Value></Integer>'
        f'<Integer Name="{offset}Held"><Value>0</Value></Integer>'
        + _formula(f"{size}Room", f"{offset}Held", f"{side} - X")
        + _formula(f"{offset}Room", f"{size}Held", f"{side} - X")
    )


def factory_features(step, formats, side, awkward, row_us):
    """A camera as it leaves the factory: free running, automatic, mirrored and not linear.

    An `awkward` one caps exposure by its frame rate, locks its colour correction, and has no chunk
    for its master gain.
    """
    codes = {name: getattr(ipl, f"PixelFormatName_{name}") for name in formats}
    automatic = ("Off", "Once", "Continuous")
    body = [
        '<Integer Name="TLParamsLocked"><Value>0</Value></Integer>',
        '<Integer Name="TimestampLatchValue"><Value>0</Value></Integer>',
        _axis("Width", "OffsetX", step, side),
        _axis("Height", "OffsetY", step, side),
        _enum("PixelFormat", codes, lock=_LOCKED),
        _enum("UserSetSelector", ("UserSet0", "Default")),
        _enum("TriggerSelector", ("AcquisitionStart", "ExposureStart")),
        _enum("TriggerMode", ("Off", "On"), lock=_LOCKED),
        _enum("TriggerSource", ("Line0", "Software")),
        _enum("GainSelector", (*GAINS, "DigitalAll")),
        _enum("ChunkSelector", CHUNKS),
        '<Integer Name="Always"><Value>1</Value></Integer>',
        _enum("ColorCorrectionMode", ("On", "Off"), lock=_READ_ONLY * awkward),
        _enum("BlackLevelAuto", ("ContinuousWithOffset", "Off"), lock=_READ_ONLY),
        *(_enum(f"{name}Auto", automatic, "Continuous") for name in ("Exposure", "Gain")),
        _enum("BalanceWhiteAuto", automatic, "Continuous"),
        _formula("ExposureIsAuto", "ExposureAuto", "X &gt; 0"),
        _formula("GainIsAuto", "GainAuto", "X &gt; 0"),
        _float("AcquisitionFrameRate", 25, 0.5, FASTEST_HZ, 0.01),
        '<SwissKnife Name="FramePeriod"><pVariable Name="X">AcquisitionFrameRate</pVariable>'
        "<Formula>1000000 / X</Formula></SwissKnife>",
        _float("ExposureTime", 15000, 32, 2e6, row_us, "ExposureIsAuto").replace(
            "<Max>2000000.0</Max>", "<pMax>FramePeriod</pMax>" if awkward else "<Max>2e6</Max>"
        ),
        _enum("ChunkGainSelector", ("DigitalRed", "AnalogAll")[: 1 if awkward else 2]),
        *(_float(f"Gain_{name}", 1.5, 1, HIGHEST_GAIN, 0.01, "GainIsAuto") for name in GAINS),
        _float("Gain_DigitalAll", 1, 1, 16, lock="GainIsAuto"),
        _float("Gamma", 2.2, 0.3, 3),
        _float("BlackLevel", 64, 0, 255),
        _float("ChunkExposureTime", 0, 0, 1e9),
        *(_float(f"ChunkGain_{name}", 0, 0, 1e9) for name in GAINS[:2]),
        _boolean("LUTEnable", True),
        _boolean("ReverseX", True, _LOCKED),
        _boolean("ReverseY", False, _LOCKED),
        _boolean("ChunkModeActive", False, _LOCKED),
        *(_boolean(f"ChunkEnable_{name}", False, _LOCKED) for name in CHUNKS),
    ]
    guid = "11111111-2222-3333-4444-555555555555"
    features = genapi.NodeMap()
    features.load_xml_from_string(
        '<?xml version="1.0" encoding="utf-8"?><RegisterDescription ModelName="Double" '
        'VendorName="stokeslab" StandardNameSpace="None" SchemaMajorVersion="1" '
        'SchemaMinorVersion="1" SchemaSubMinorVersion="0" MajorVersion="1" MinorVersion="0" '
        f'SubMinorVersion="0" ToolTip="" ProductGuid="{guid}" VersionGuid="{guid}" '
        'xmlns="http://www.genicam.org/GenApi/Version_1_1"><Category Name="Root"/>'
        + "".join(body)
        + "</RegisterDescription>"
    )
    return features


class Node:
    def __init__(self, camera, name):
        self._camera = camera
        self._name = name

    def IsAvailable(self):
        carried = self._name in ("ChunkGainSelector", "ChunkGain", "ChunkExposureTime")
        return self._camera.has_sent_chunks or not carried

    def IsWriteable(self):
        with self._feature() as feature:
            return genapi.is_writable(feature)

    @contextlib.contextmanager
    def _feature(self):
        self._camera.require_cable()
        try:
            yield self._camera.feature(self._name)
        except tuple(_ERRORS) as error:
            raise _ERRORS[type(error)](str(error)) from None

    def _read(self, policy):
        """What the camera changes by itself stays hidden from a cached read."""
        cache = self._camera.cache
        if policy == (real.NodeCacheUsePolicy_IgnoreCache,) or self._name not in cache:
            with self._feature() as feature:
                cache[self._name] = feature.value
        return cache[self._name]

    def _write(self, value):
        with self._feature() as feature:
            if self._name not in self._camera.ignores_writes_to:
                feature.value = value
        self._camera.cache[self._name] = value


class BooleanNode(Node):
    def Value(self, *args):
        return self._read(args)

    def SetValue(self, value):
        self._write(value)


class IntegerNode(BooleanNode):
    def Minimum(self):
        with self._feature() as feature:
            return feature.min

    def Maximum(self):
        with self._feature() as feature:
            return feature.max

    def Increment(self):
        with self._feature() as feature:
            return feature.inc


class FloatNode(IntegerNode):
    def HasConstantIncrement(self):
        with self._feature() as feature:
            return feature.has_inc()


class EnumerationEntryNode:
    def __init__(self, symbol, code):
        self._symbol, self._code = symbol, code

    def SymbolicValue(self):
        return self._symbol

    def Value(self):
        return self._code


class EnumerationNode(Node):
    def CurrentEntry(self, *args):
        symbol = self._read(args)
        with self._feature() as feature:
            return EnumerationEntryNode(symbol, feature.get_entry_by_name(symbol).value)

    def SetCurrentEntry(self, *args):
        self._write(*args)

    def AvailableSymbolicValues(self):
        with self._feature() as feature:
            return [entry for entry in feature.symbolics if entry not in self._camera.missing]


class CommandNode(Node):
    def Execute(self):
        self._camera.require_cable()
        self._camera.execute(self._name)

    def WaitUntilDone(self, waitTimeout_ms=500):
        self._camera.require_cable()


class _PayloadSize(IntegerNode):
    def Value(self, *args):
        self._camera.require_cable()
        return self._camera.payload_bytes()


class NodeMap:
    def __init__(self, camera):
        self._camera = camera

    def TryFindNode(self, name):
        camera = self._camera
        if name in camera.missing:
            return None
        if name in (*COMMANDS, "TimestampLatch"):
            return CommandNode(camera, name)
        if name == "PayloadSize":
            return _PayloadSize(camera, name)
        try:
            feature = camera.feature(name)
        except genapi.LogicalErrorException:
            return None
        kinds = {"IInteger": IntegerNode, "IFloat": FloatNode, "IBoolean": BooleanNode}
        return kinds.get(type(feature).__name__, EnumerationNode)(camera, name)

    def FindNode(self, name):
        if (node := self.TryFindNode(name)) is None:
            raise real.NotFoundException(f"There is no node with the given name ({name})")
        return node

    def UpdateChunkNodes(self, buffer):
        self._camera.has_sent_chunks = True
        for name, value in buffer._chunks.items():
            self._camera.feature(name).value = value

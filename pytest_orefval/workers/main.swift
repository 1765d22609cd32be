// Speaks the worker protocol for Trio's Swift algorithm. docs/guides/swift.md says how it joins a build.

import Foundation

#if canImport(MachO)
    import MachO
#endif
#if canImport(Trio)
    @testable import Trio
#elseif canImport(OrefAlgorithm)
    @testable import OrefAlgorithm
#endif

// Every name at file level starts with "Orefval": this file may share a module with the algorithm.

// MARK: - Calling the algorithm

private protocol OrefvalPayload: Decodable {
    func run() throws -> any Encodable
}

// For a build that lacks Trio's own, which is declared on Array and so wins where it is there.
private extension Sequence where Element == PumpHistoryEvent {
    func removingDuplicateSuspendResumeEvents() -> [PumpHistoryEvent] { Array(self) }
}

// Trio's signatures change, and A and B may lie on either side of that. A revision's own member wins over these.
private protocol OrefvalGenerator {}
extension ProfileGenerator: OrefvalGenerator {}
extension DeterminationGenerator: OrefvalGenerator {}

private struct OrefvalNoSuchSignature: LocalizedError {
    var errorDescription: String? { "this revision's generator takes other arguments than main.swift knows" }
}

private extension OrefvalGenerator {
    @_disfavoredOverload static func generate(
        pumpSettings _: PumpSettings, bgTargets _: BGTargets, basalProfile _: [BasalProfileEntry],
        isf _: InsulinSensitivities, preferences _: Preferences, carbRatios _: CarbRatios,
        tempTargets _: [TempTarget], model _: String = "", clock _: Date
    ) throws -> Profile { throw OrefvalNoSuchSignature() }

    @_disfavoredOverload static func generate(
        profile _: Profile, preferences _: Preferences, currentTemp _: TempBasal, iobData _: [IobResult],
        mealData _: ComputedCarbs, autosensData _: Autosens, reservoirData _: Decimal = 0, glucose _: [BloodGlucose],
        microBolusAllowed _: Bool, trioCustomOrefVariables _: TrioCustomOrefVariables, currentTime _: Date
    ) throws -> Determination? { throw OrefvalNoSuchSignature() }
}

// The app gives a profile these for each determination, and no record's profile has them.
private protocol OrefvalDosingProfile {}
extension Profile: OrefvalDosingProfile {}

private extension OrefvalDosingProfile {
    @_disfavoredOverload var supportedBasalRates: [Decimal] { get { [] } set {} }
    @_disfavoredOverload var suspendOnly: Bool { get { false } set {} }
}

private struct OrefvalPump: Decodable {
    let supportedBasalRates: [Decimal]?
    let suspendOnly: Bool?
    let profile: Model

    struct Model: Decodable { let model: String? }

    var rates: [Decimal] {
        let isFine = ["23", "54"].contains(String((profile.model ?? "").filter(\.isNumber).suffix(2)))
        return supportedBasalRates ?? (isFine ? Self.fine : Self.even)
    }

    private static let even = steps(0 ... 700, 20)
    private static let fine = [steps(0 ... 39, 40), steps(20 ... 199, 20), steps(100 ... 350, 10)].flatMap { $0 }

    private static func steps(_ counts: ClosedRange<Int>, _ inAUnit: Decimal) -> [Decimal] {
        counts.map { Decimal($0) / inAUnit }
    }
}

private enum OrefvalPayloads {
    static func kind(for function: String) -> (any OrefvalPayload.Type)? {
        switch function {
        case "iob": return IobCall.self
        case "meal": return MealCall.self
        case "autosens": return AutosensCall.self
        case "determineBasal": return DetermineBasalOnAPump.self
        case "makeProfile": return MakeProfileCall.self
        default: return nil
        }
    }

    struct IobCall: OrefvalPayload {
        let history: [PumpHistoryEvent]
        let profile: Profile
        let clock: Date
        let autosens: Autosens?

        func run() throws -> any Encodable {
            // Trio does this just before the call.
            let history = self.history.removingDuplicateSuspendResumeEvents()
            return try IobGenerator.generate(history: history, profile: profile, clock: clock, autosens: autosens)
        }
    }

    struct MealCall: OrefvalPayload {
        let pumpHistory: [PumpHistoryEvent]
        let profile: Profile
        let basalProfile: [BasalProfileEntry]
        let clock: Date
        let carbs: [CarbsEntry]
        let glucose: [BloodGlucose]

        func run() throws -> any Encodable {
            try MealGenerator.generate(
                pumpHistory: pumpHistory, profile: profile, basalProfile: basalProfile, clock: clock,
                carbHistory: carbs, glucoseHistory: glucose
            )
        }
    }

    struct AutosensCall: OrefvalPayload {
        let glucose: [BloodGlucose]
        let history: [PumpHistoryEvent]
        let basalProfile: [BasalProfileEntry]
        let profile: Profile
        let carbs: [CarbsEntry]
        let tempTargets: [TempTarget]
        let clock: Date

        func run() throws -> any Encodable {
            let eightHours = try run(deviations: 96), wholeDay = try run(deviations: 288)
            return eightHours.ratio < wholeDay.ratio ? eightHours : wholeDay
        }

        private func run(deviations: Int) throws -> Autosens {
            try AutosensGenerator.generate(
                glucose: glucose, pumpHistory: history, basalProfile: basalProfile, profile: profile,
                carbs: carbs, tempTargets: tempTargets, maxDeviations: deviations, clock: clock
            )
        }
    }

    struct DetermineBasalOnAPump: OrefvalPayload {
        var call: DetermineBasalCall

        init(from decoder: any Decoder) throws {
            call = try DetermineBasalCall(from: decoder)
            let pump = try OrefvalPump(from: decoder)
            call.profile.supportedBasalRates = pump.rates
            call.profile.suspendOnly = pump.suspendOnly ?? false
        }

        func run() throws -> any Encodable { try call.run() }
    }

    struct DetermineBasalCall: OrefvalPayload {
        let glucose: [BloodGlucose]
        let currentTemp: TempBasal
        let iob: [IobResult]
        var profile: Profile
        let autosens: Autosens?
        let meal: ComputedCarbs?
        let microBolusAllowed: Bool
        let reservoir: Decimal?
        let preferences: Preferences
        let trioCustomOrefVariables: TrioCustomOrefVariables
        let clock: Date

        func run() throws -> any Encodable {
            guard let meal = meal, let autosens = autosens else {
                let key = self.meal == nil ? "meal" : "autosens"
                throw OrefvalFailure(
                    errorType: "DeterminationError", message: "missingInputs: determineBasalInput has no \(key)"
                )
            }
            do {
                return try determination(meal, autosens)
            } catch let refusal as DeterminationError {
                // The app treats a refusal to dose as a result.
                return ["error": refusal.localizedDescription]
            }
        }

        private func determination(_ meal: ComputedCarbs, _ autosens: Autosens) throws -> Determination? {
            do {
                return try DeterminationGenerator.generate(
                    profile: profile, preferences: preferences, currentTemp: currentTemp, iobData: iob,
                    mealData: meal, autosensData: autosens, reservoirData: reservoir ?? 100, glucose: glucose,
                    microBolusAllowed: microBolusAllowed, trioCustomOrefVariables: trioCustomOrefVariables,
                    currentTime: clock
                )
            } catch is OrefvalNoSuchSignature {
                return try DeterminationGenerator.generate(
                    profile: profile, preferences: preferences, currentTemp: currentTemp, iobData: iob,
                    mealData: meal, autosensData: autosens, glucose: glucose, microBolusAllowed: microBolusAllowed,
                    trioCustomOrefVariables: trioCustomOrefVariables, currentTime: clock
                )
            }
        }
    }

    struct MakeProfileCall: OrefvalPayload {
        let preferences: Preferences
        let pumpSettings: PumpSettings
        let bgTargets: BGTargets
        let basalProfile: [BasalProfileEntry]
        let isf: InsulinSensitivities
        let carbRatios: CarbRatios
        let tempTargets: [TempTarget]
        let model: String
        let clock: Date

        func run() throws -> any Encodable {
            do {
                return try ProfileGenerator.generate(
                    pumpSettings: pumpSettings, bgTargets: bgTargets, basalProfile: basalProfile, isf: isf,
                    preferences: preferences, carbRatios: carbRatios, tempTargets: tempTargets, model: model,
                    clock: clock
                )
            } catch is OrefvalNoSuchSignature {
                return try ProfileGenerator.generate(
                    pumpSettings: pumpSettings, bgTargets: bgTargets, basalProfile: basalProfile, isf: isf,
                    preferences: preferences, carbRatios: carbRatios, tempTargets: tempTargets, clock: clock
                )
            }
        }
    }
}

// MARK: - Decoding a request

private struct OrefvalKey: CodingKey {
    let stringValue: String
    var intValue: Int? { nil }

    init(_ name: String) { stringValue = name }
    init(stringValue: String) { self.init(stringValue) }
    init?(intValue _: Int) { nil }
}

private struct OrefvalRequest: Decodable {
    let seq: Int
    let payload: any OrefvalPayload

    init(from decoder: any Decoder) throws {
        let request = try decoder.container(keyedBy: OrefvalKey.self)
        seq = try request.decode(Int.self, forKey: OrefvalKey("seq"))
        let record = try request.nestedContainer(keyedBy: OrefvalKey.self, forKey: OrefvalKey("record"))
        let function = try record.decode(String.self, forKey: OrefvalKey("function"))
        guard let kind = OrefvalPayloads.kind(for: function) else {
            throw OrefvalFailure(errorType: "DecodingError", message: "function: Trio has no \(function)")
        }
        payload = try record.decode(kind, forKey: OrefvalKey(function + "Input"))
    }
}

private struct OrefvalFailure: Error, Encodable {
    let errorType: String
    let message: String
}

extension OrefvalFailure {
    init(thrown error: any Error) {
        let message = (error as? any LocalizedError)?.errorDescription ?? String(describing: error)
        self = error as? Self ?? Self(errorType: String(describing: type(of: error)), message: message)
    }

    /// Foundation's own descriptions quote values, and reports must not: records are health data.
    init(decoding error: any Error) {
        switch error as? DecodingError {
        case let .keyNotFound(key, context): self.init(at: context.codingPath + [key], "is missing")
        case let .valueNotFound(_, context): self.init(at: context.codingPath, "is null")
        case let .typeMismatch(type, context): self.init(at: context.codingPath, "is not of type \(type)")
        case let .dataCorrupted(context) where context.codingPath.isEmpty: self.init(at: [], "is not valid JSON")
        case let .dataCorrupted(context): self.init(at: context.codingPath, "has a value that its type refuses")
        default: self.init(thrown: error)
        }
    }

    init(at path: [any CodingKey], _ problem: String) {
        // The first key is the protocol's "record".
        let steps = path.dropFirst().map { key in key.intValue.map { "[\($0)]" } ?? ".\(key.stringValue)" }
        let place = steps.isEmpty ? "the record" : String(steps.joined().dropFirst())
        self.init(errorType: "DecodingError", message: "\(place) \(problem)")
    }
}

// MARK: - Finding the key that Foundation does not name

/// For 30.5 in an `Int`, Foundation says only that the whole line is not valid JSON. Decoding it again
/// through this wrapper catches the error at the value, where the path is still known.
private struct OrefvalTraced<Value: Decodable>: Decodable {
    let value: Value

    init(from decoder: any Decoder) throws {
        do {
            if let list = Value.self as? any OrefvalList.Type {
                value = try list.traced(from: decoder) as! Value
            } else if Value.self == Decimal.self || Value.self == Date.self {
                // JSONDecoder reads these itself, and not through their initialisers.
                value = try decoder.singleValueContainer().decode(Value.self)
            } else {
                value = try Value(from: OrefvalTracer(base: decoder))
            }
        } catch where !(error is DecodingError || error is OrefvalFailure) {
            throw OrefvalFailure(at: decoder.codingPath, "does not fit in \(Value.self)")
        }
    }
}

private protocol OrefvalList {
    static func traced(from decoder: any Decoder) throws -> Self
}

extension Array: OrefvalList where Element: Decodable {
    fileprivate static func traced(from decoder: any Decoder) throws -> Self {
        try [OrefvalTraced<Element>](from: decoder).map(\.value)
    }
}

private struct OrefvalTracer: Decoder {
    let base: any Decoder
    var codingPath: [any CodingKey] { base.codingPath }
    var userInfo: [CodingUserInfoKey: Any] { base.userInfo }

    func unkeyedContainer() throws -> any UnkeyedDecodingContainer { try base.unkeyedContainer() }
    func singleValueContainer() throws -> any SingleValueDecodingContainer { try base.singleValueContainer() }
    func container<Key>(keyedBy type: Key.Type) throws -> KeyedDecodingContainer<Key> {
        try KeyedDecodingContainer(Keyed(base: base.container(keyedBy: type)))
    }

    struct Keyed<Key: CodingKey>: KeyedDecodingContainerProtocol {
        let base: KeyedDecodingContainer<Key>
        var codingPath: [any CodingKey] { base.codingPath }
        var allKeys: [Key] { base.allKeys }

        func decode<Value: Decodable>(_: Value.Type, forKey key: Key) throws -> Value {
            try base.decode(OrefvalTraced<Value>.self, forKey: key).value
        }

        func nestedContainer<Inner>(keyedBy type: Inner.Type, forKey key: Key) throws -> KeyedDecodingContainer<Inner> {
            try KeyedDecodingContainer(Keyed<Inner>(base: base.nestedContainer(keyedBy: type, forKey: key)))
        }

        func nestedUnkeyedContainer(forKey key: Key) throws -> any UnkeyedDecodingContainer {
            try base.nestedUnkeyedContainer(forKey: key)
        }

        func contains(_ key: Key) -> Bool { base.contains(key) }
        func decodeNil(forKey key: Key) throws -> Bool { try base.decodeNil(forKey: key) }
        func superDecoder() throws -> any Decoder { try base.superDecoder() }
        func superDecoder(forKey key: Key) throws -> any Decoder { try base.superDecoder(forKey: key) }
    }
}

// MARK: - Coverage

/// What `-profile-generate -profile-coverage-mapping` put into this program. The plugin makes sense of it.
/// It is found by section, since a call into LLVM's runtime would not link in a build without those flags.
private struct OrefvalProfile {
    struct Layout: Encodable {
        let covmap: Data
        let covfun: Data
        let data: Data
        /// The entries of `data` give their counters' places relative to their own.
        let dataToCounters: Int
    }

    let layout: Layout
    private let counters: UnsafeRawBufferPointer

    init?() {
        #if compiler(<6.0)
            // These count the code after a `try` as run even when it threw.
            return nil
        #else
            guard ProcessInfo.processInfo.environment["OREFVAL_COVERAGE"] == "1", let program = OrefvalProgram(),
                  let covmap = program.mapping("__llvm_covmap"), let covfun = program.mapping("__llvm_covfun"),
                  let data = program.memory("__llvm_prf_data"), let counters = program.memory("__llvm_prf_cnts")
            else { return nil }
            let distance = Int(bitPattern: counters.baseAddress) - Int(bitPattern: data.baseAddress)
            layout = Layout(covmap: covmap, covfun: covfun, data: Data(data), dataToCounters: distance)
            self.counters = counters
        #endif
    }

    /// The counts since the program started, as the last key of `message`.
    func addingCounts(to message: Data) -> Data {
        let counts = counters.baseAddress.map { Data(bytes: $0, count: counters.count) } ?? Data()
        var message = message
        message.removeLast()
        message.append(Data(#","llvmCounts":""#.utf8))
        message.append(counts.base64EncodedData())
        message.append(Data(#""}"#.utf8))
        return message
    }
}

#if canImport(MachO)
    private struct OrefvalProgram {
        init?() {}

        func mapping(_ name: String) -> Data? { memory(name, in: "__LLVM_COV").map { Data($0) } }

        func memory(_ name: String, in segment: String = "__DATA") -> UnsafeRawBufferPointer? {
            let header = #dsohandle.assumingMemoryBound(to: mach_header_64.self)
            var size: UInt = 0
            guard let start = getsectiondata(header, segment, name, &size) else { return nil }
            return UnsafeRawBufferPointer(start: start, count: Int(size))
        }
    }
#else
    /// A little-endian, 64-bit ELF file. Its table of sections and its mapping are not loaded, so we read the file.
    private struct OrefvalProgram {
        private let file: Data
        private let slide: Int
        private var sections: [String: (address: Int, offset: Int, size: Int)] = [:]

        init?() {
            guard let file = try? Data(contentsOf: URL(fileURLWithPath: "/proc/self/exe"), options: .alwaysMapped),
                  file.starts(with: [0x7F] + "ELF".utf8 + [2, 1]),
                  let auxiliary = try? FileHandle(forReadingAtPath: "/proc/self/auxv")?.read(upToCount: 4096)
            else { return nil }
            func number(_ data: Data, _ offset: Int, _ size: Int = 8) -> Int {
                data.dropFirst(offset).prefix(size).reversed().reduce(0) { $0 << 8 | Int($1) }
            }
            let entryPointKey = 9
            let keys = stride(from: 0, to: auxiliary.count, by: 16)
            guard let entry = keys.first(where: { number(auxiliary, $0) == entryPointKey }) else { return nil }
            self.file = file
            slide = number(auxiliary, entry + 8) - number(file, 0x18)

            let table = number(file, 0x28), entrySize = number(file, 0x3A, 2)
            let names = number(file, table + number(file, 0x3E, 2) * entrySize + 24)
            for index in 0 ..< number(file, 0x3C, 2) {
                let header = table + index * entrySize
                let name = file.dropFirst(names + number(file, header, 4)).prefix { $0 != 0 }
                sections[String(decoding: name, as: UTF8.self)] =
                    (number(file, header + 16), number(file, header + 24), number(file, header + 32))
            }
        }

        func mapping(_ name: String) -> Data? { sections[name].map { file.dropFirst($0.offset).prefix($0.size) } }

        func memory(_ name: String) -> UnsafeRawBufferPointer? {
            guard let section = sections[name], section.address != 0 else { return nil }
            return UnsafeRawBufferPointer(start: UnsafeRawPointer(bitPattern: slide + section.address), count: section.size)
        }
    }
#endif

// MARK: - The protocol

private struct OrefvalWorker {
    private struct Greeting: Decodable {
        let probe: [Double]
    }

    private struct Handshake: Encodable {
        let offsets: [Int]
        let llvmProfile: OrefvalProfile.Layout?
        let `protocol` = 1
        let runtime = "swift"
        let nondeterministicKeys = ["determineBasal": ["id"]]
    }

    private let decoder = JSONDecoder()
    private let encoder = JSONEncoder()
    private let profile = OrefvalProfile()

    init() {
        decoder.dateDecodingStrategy = .secondsSince1970
        encoder.dateEncodingStrategy = .secondsSince1970
        encoder.outputFormatting = [.sortedKeys, .withoutEscapingSlashes]
    }

    func serve() {
        dieQuickly()
        // From here on, what the algorithm prints goes to the log.
        let replies = FileHandle(fileDescriptor: dup(STDOUT_FILENO))
        dup2(STDERR_FILENO, STDOUT_FILENO)

        // Not readLine(), which would repair bad UTF-8 in silence.
        guard let requests = fdopen(STDIN_FILENO, "r") else { stop("standard input is closed") }
        var buffer: UnsafeMutablePointer<CChar>?
        var capacity = 0
        var greeted = false
        while case let length = getline(&buffer, &capacity, requests), length > 0, let bytes = buffer {
            releasingObjects {
                do {
                    let line = Data(bytes: bytes, count: length)
                    let reply = try greeted ? answer(line) : greet(line)
                    fflush(nil)
                    try replies.write(contentsOf: (profile?.addingCounts(to: reply) ?? reply) + Data("\n".utf8))
                } catch {
                    stop("cannot answer: \(error)")
                }
            }
            greeted = true
        }
    }

    private func greet(_ line: Data) throws -> Data {
        let instants = try decoder.decode(Greeting.self, from: line).probe.map { Date(timeIntervalSince1970: $0) }
        let offsets = instants.map { TimeZone.current.secondsFromGMT(for: $0) }
        // The algorithm reads both.
        guard offsets == instants.map({ Calendar.current.timeZone.secondsFromGMT(for: $0) }) else {
            stop("TimeZone.current is \(TimeZone.current), but Calendar.current is in \(Calendar.current.timeZone)")
        }
        return try encoder.encode(Handshake(offsets: offsets, llvmProfile: profile?.layout))
    }

    private func answer(_ line: Data) throws -> Data {
        let request: OrefvalRequest
        do {
            request = try decoder.decode(OrefvalRequest.self, from: line)
        } catch {
            return try reply(seq(of: line), "decodeError", "error", explain(error, in: line))
        }
        do {
            return try reply(request.seq, "ok", "output", request.payload.run())
        } catch {
            return try reply(request.seq, "error", "error", OrefvalFailure(thrown: error))
        }
    }

    private func explain(_ error: any Error, in line: Data) -> OrefvalFailure {
        if case let DecodingError.dataCorrupted(context) = error, context.codingPath.isEmpty {
            do {
                _ = try decoder.decode(OrefvalTraced<OrefvalRequest>.self, from: line)
            } catch {
                return OrefvalFailure(decoding: error)
            }
        }
        return OrefvalFailure(decoding: error)
    }

    private func seq(of line: Data) -> Int {
        if let seq = try? decoder.decode(Numbered.self, from: line).seq { return seq }
        // The record is not JSON to Foundation, but the plugin writes seq before it.
        let isDigit = { (byte: UInt8) in (UInt8(ascii: "0") ... UInt8(ascii: "9")).contains(byte) }
        return Int(String(decoding: line.drop { !isDigit($0) }.prefix(while: isDigit), as: UTF8.self)) ?? 0
    }

    private struct Numbered: Decodable {
        let seq: Int
    }

    private func reply(_ seq: Int, _ status: String, _ key: String, _ body: any Encodable) throws -> Data {
        try Data(#"{"seq":\#(seq),"status":"\#(status)","\#(key)":"#.utf8) + encoder.encode(body) + Data("}".utf8)
    }

    /// A trap should cost one record, and not seconds in Swift's backtracer or a core file full of health data.
    private func dieQuickly() {
        for number in [SIGILL, SIGTRAP, SIGABRT, SIGFPE, SIGBUS, SIGSEGV] {
            signal(number, SIG_DFL)
        }
        var nothing = rlimit(rlim_cur: 0, rlim_max: 0)
        #if canImport(Glibc)
            setrlimit(.init(RLIMIT_CORE.rawValue), &nothing)
        #else
            setrlimit(RLIMIT_CORE, &nothing)
        #endif
    }

    /// With no run loop, nothing else would ever free Foundation's temporary objects on macOS.
    private func releasingObjects(_ body: () -> Void) {
        #if canImport(ObjectiveC)
            autoreleasepool(invoking: body)
        #else
            body()
        #endif
    }

    private func stop(_ message: String) -> Never {
        FileHandle.standardError.write(Data("\(message)\n".utf8))
        exit(1)
    }
}

OrefvalWorker().serve()

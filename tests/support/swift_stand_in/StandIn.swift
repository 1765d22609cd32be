// The signatures that the Swift worker calls. The generators dose nothing: they show what they were given.

import Foundation

// The two builds answer differently, so that the mismatch report shows both answers.
#if LINKED
    let build = "linked"
#else
    let build = "joined"
#endif

struct PumpHistoryEvent: Codable {
    enum Kind: String, Codable { case bolus }
    let kind: Kind?
    let amount: Decimal?
    let timestamp: Date?
    let duration: Int?
}

struct Profile: Codable {
    /// "throw", "refuse", "trap", "print" or "nil".
    var act: String?
    var ratios: [String: Decimal]?
    var build: String?
    var given: [String]?
    #if LATER
        var supportedBasalRates: [Decimal] = []
        var suspendOnly = false
        enum CodingKeys: CodingKey { case act, ratios, build, given }
    #endif
}

struct Tagged: Codable { let tag: String }
typealias BasalProfileEntry = Tagged
typealias BGTargets = Tagged
typealias BloodGlucose = Tagged
typealias CarbRatios = Tagged
typealias CarbsEntry = Tagged
typealias InsulinSensitivities = Tagged
typealias Preferences = Tagged
typealias PumpSettings = Tagged
typealias TempBasal = Tagged
typealias TempTarget = Tagged
typealias TrioCustomOrefVariables = Tagged

struct Autosens: Codable {
    let ratio: Decimal
    var window: Int?
    var build: String?
    var given: [String]?
}

struct IobResult: Codable {
    var time: Date?
    var hour: Int?
    var amounts: [Decimal?]?
    var ratio: Decimal?
    var build: String?
}

struct ComputedCarbs: Codable {
    var build: String?
    var given: [String]?
}

struct Determination: Codable {
    let id: UUID
    let reservoir: Decimal
    let microBolusAllowed: Bool
    let build: String
    let given: [String]
}

// Names that some of Trio's revisions use for payloads of their own.
struct IobInputs {}
struct MealInputs {}
struct AutosensInputs {}
struct DetermineBasalInputs {}
struct MakeProfileInputs {}
struct AlgorithmComparison {}

enum IobError: Error { case planted }

struct DeterminationError: LocalizedError {
    var errorDescription: String? { "no dose from \(build)" }
}

private func obey(_ profile: Profile) throws {
    switch profile.act {
    case "throw": throw IobError.planted
    case "refuse": throw DeterminationError()
    case "trap": fatalError("planted trap")
    case "print":
        print(String(repeating: "chatter ", count: 20000))
        FileHandle.standardOutput.write(Data("more chatter\n".utf8))
    default: break
    }
}

// Only one of the builds has Trio's step before `iob`. Here it drops the events that have a kind.
#if LINKED
    extension Array where Element == PumpHistoryEvent {
        func removingDuplicateSuspendResumeEvents() -> [PumpHistoryEvent] { filter { $0.kind == nil } }
    }
#endif

enum IobGenerator {
    static func generate(
        history: [PumpHistoryEvent], profile: Profile, clock: Date, autosens: Autosens?
    ) throws -> [IobResult] {
        try obey(profile)
        let hour = Calendar.current.component(.hour, from: clock)
        return [IobResult(time: clock, hour: hour, amounts: history.map(\.amount), ratio: autosens?.ratio, build: build)]
    }
}

enum MealGenerator {
    static func generate(
        pumpHistory _: [PumpHistoryEvent], profile: Profile, basalProfile: [BasalProfileEntry], clock _: Date,
        carbHistory: [CarbsEntry], glucoseHistory: [BloodGlucose]
    ) throws -> ComputedCarbs? {
        if profile.act == "nil", build == "linked" { return nil }
        return ComputedCarbs(build: build, given: (basalProfile + carbHistory + glucoseHistory).map(\.tag))
    }
}

enum AutosensGenerator {
    static func generate(
        glucose: [BloodGlucose], pumpHistory _: [PumpHistoryEvent], basalProfile: [BasalProfileEntry],
        profile: Profile, carbs: [CarbsEntry], tempTargets: [TempTarget], maxDeviations: Int, clock _: Date
    ) throws -> Autosens {
        let given = (glucose + basalProfile + carbs + tempTargets).map(\.tag)
        return Autosens(ratio: profile.ratios?["\(maxDeviations)"] ?? 1, window: maxDeviations, build: build, given: given)
    }
}

#if LATER
    // Later revisions take no reservoir and no model, and their profile has the pump's rates.
    enum DeterminationGenerator {
        static func generate(
            profile: Profile, preferences _: Preferences, currentTemp _: TempBasal, iobData _: [IobResult],
            mealData _: ComputedCarbs, autosensData _: Autosens, glucose _: [BloodGlucose], microBolusAllowed: Bool,
            trioCustomOrefVariables _: TrioCustomOrefVariables, currentTime _: Date
        ) throws -> Determination? {
            let given = profile.supportedBasalRates.prefix(2).map { "\($0)" } + ["\(profile.suspendOnly)"]
            return Determination(id: UUID(), reservoir: 0, microBolusAllowed: microBolusAllowed, build: build, given: given)
        }
    }

    enum ProfileGenerator {
        static func generate(
            pumpSettings _: PumpSettings, bgTargets _: BGTargets, basalProfile _: [BasalProfileEntry],
            isf _: InsulinSensitivities, preferences _: Preferences, carbRatios _: CarbRatios,
            tempTargets _: [TempTarget], clock _: Date, unit: String = "no model"
        ) throws -> Profile { Profile(build: build, given: [unit]) }
    }
#else
enum DeterminationGenerator {
    static func generate(
        profile: Profile, preferences: Preferences, currentTemp: TempBasal, iobData _: [IobResult],
        mealData _: ComputedCarbs, autosensData _: Autosens, reservoirData: Decimal, glucose: [BloodGlucose],
        microBolusAllowed: Bool, trioCustomOrefVariables: TrioCustomOrefVariables, currentTime _: Date
    ) throws -> Determination? {
        try obey(profile)
        let given = ([preferences, currentTemp] + glucose + [trioCustomOrefVariables]).map(\.tag)
        return Determination(
            id: UUID(), reservoir: reservoirData, microBolusAllowed: microBolusAllowed, build: build, given: given
        )
    }
}

enum ProfileGenerator {
    static func generate(
        pumpSettings: PumpSettings, bgTargets: BGTargets, basalProfile: [BasalProfileEntry],
        isf: InsulinSensitivities, preferences: Preferences, carbRatios: CarbRatios, tempTargets: [TempTarget],
        model: String, clock _: Date
    ) throws -> Profile {
        let given = [pumpSettings, bgTargets] + basalProfile + [isf, preferences, carbRatios] + tempTargets
        return Profile(build: build, given: given.map(\.tag) + [model])
    }
}
#endif

// Swift's ways to leave code out. Each call of `mark` notes its own place, so a test knows what really ran.
// A place marked `unsure` is one that the counters cannot always vouch for, and for `uncounted` they never can.

nonisolated(unsafe) var marks: [String] = []

@discardableResult func mark<Value>(_ value: Value, line: Int = #line, column: Int = #column) -> Value {
    marks.append("\(line):\(column)")
    return value
}

@discardableResult func unsure<Value>(_ value: Value, line: Int = #line, column: Int = #column) -> Value {
    mark(value, line: line, column: column)
}

@discardableResult func uncounted<Value>(_ value: Value, line: Int = #line, column: Int = #column) -> Value {
    mark(value, line: line, column: column)
}

func walk(_ model: String) -> [String] {
    marks = []
    let number = Int(model) ?? 0
    let (a, b, c) = (number & 1 > 0, number & 2 > 0, number & 4 > 0)
    operators(a, b, c)
    conditions(a, b, c)
    chains(a ? Dose(units: 1) : nil, b)
    loops(number)
    cases(number)
    _ = try? throwing(a, b, c)
    for way in 0 ..< 6 { _ = try? finishing(way, a) }
    declarations(number)
    return marks
}

func operators(_ a: Bool, _ b: Bool, _ c: Bool) {
    _ = mark(a) && mark(b) || mark(c)
    _ = "größer ≥ \(a ? mark("é") : mark("{"))" + (b ? mark(#"\(""#) : mark("if a, b {"))
    _ = (a ? 1 : nil) ?? (b ? mark(2) : nil) ?? mark(3)
    _ = (a ? [1] : []).map { mark($0) }
    _ = if a { mark(1) } else if mark(b) { mark(2) } else { mark(3) }
    defer { mark(0) }
    defer {
        _ = b && unsure(c)
        _ = b ? uncounted(1) : uncounted(2)
        if c { uncounted(0) }
    }
    /* a /* nested */ comment, with a { */
    if a { return }
    mark(0)
    #if NEVER
        mark(0)
    #endif
}

func conditions(_ a: Bool, _ b: Bool, _ c: Bool) {
    if mark(a), unsure(b),
       let _ = unsure(c ? 1 : nil)
    {
        mark(0)
    } else if let _ = mark(b ? 1 : nil), [unsure(1)].contains(where: { mark($0) > 1 }) {
        mark(0)
    } else if mark(c) {
        mark(0)
    } else {
        mark(0)
    }
    mark(0)
    guard mark(a), unsure(b) else {
        mark(0)
        return
    }
    mark(0)
}

func chains(_ dose: Dose?, _ b: Bool) {
    _ = mark(dose)?.scaled(by: mark(2)) ?? mark(0)
    _ = dose?.scaled(by: uncounted(2))
    var copy = dose
    copy?.units = uncounted(2)
    mark(0)
    if let units = dose?.scaled(by: mark(2)) { mark(units) }
    if dose?.scaled(by: uncounted(2)) == nil { mark(0) }
    if let units = dose?.scaled(by: unsure(2)) ?? (b ? 1 : nil) { mark(units) }
}

func loops(_ number: Int) {
    for step in mark(0 ..< number) where unsure(step > 1) {
        unsure(0)
        if step == 4 { continue }
        uncounted(0)
    }
    for step in mark(0 ..< number) {
        if step == 1 { continue }
        mark(0)
        if step == 3 { break }
        mark(0)
    }
    for case let step? in mark([number > 3 ? number : nil]) { uncounted(step) }
    var left = number
    while mark(left > 2), unsure(left < 7) {
        left -= mark(1)
    }
    var stack = Array(0 ..< number)
    while let top = mark(stack.popLast()) {
        if top == 5 { break }
    }
    repeating(number)
    outer: for _ in 0 ..< 1 {
        for _ in 0 ..< 1 {
            if number == 3 { continue outer }
            if number == 4 { return }
        }
        mark(0)
    }
    mark(0)
}

func repeating(_ number: Int) {
    repeat {
        if number == 1 { break }
        if number == 2 { return }
        mark(0)
    } while mark(false)
    // The compiler leaves the `break` out of this count.
    unsure(0)
}

func cases(_ number: Int) {
    switch mark(number) {
    case 0: mark(0)
    case 1,
         unsure(2):
        mark(0)
        fallthrough
    case 3 where uncounted(true): mark(0)
    case 4: return
    case 5, unsure(6): if case 5 = mark(number) { mark(0) }
    default: mark(0)
    }
    mark(0)
}

func fail(if condition: Bool) throws -> Int {
    if condition { throw IobError.planted }
    return mark(0)
}

func throwing(_ a: Bool, _ b: Bool, _ c: Bool) throws {
    do {
        _ = try fail(if: a && b) + mark(1)
        mark(0)
    } catch _ where unsure(c) {
        mark(0)
    }
    _ = try? fail(if: c) + mark(1)
    mark(0)
    _ = try [1].map { _ in try fail(if: b && !c) }
    mark(0)
    if try a && fail(if: c) > 0 { mark(0) }
    mark(0)
    guard try fail(if: b) == 0, unsure(a) else { return }
    mark(0)
}

func finishing(_ way: Int, _ odd: Bool) throws -> Int {
    if way == 0 {
        do {
            let caught = max(
                1, try fail(if: odd)
            )
            return caught
        } catch {}
    }
    if way == 1 { _ = try Int?.none ?? fail(if: odd == true) }
    if way == 2 {
        if try fail(if: !odd) > 0 {}
        return 0
    }
    if way == 3 { return swallowing(odd) }
    if way == 4 { throw IobError.planted }
    if way == 5 { return try fail(if: odd) }
    return 0
}

func swallowing(_ odd: Bool) -> Int {
    let swallowed = try? fail(if: odd)
    return swallowed ?? 0
}

struct Dose {
    var units: Int
    func scaled(by factor: Int) -> Int { units * factor }
}

enum Limits {
    static let most = 10
    static let unused = 11
    static let derived: Int = {
        most * 2
    }()
}

let threshold = 70
let hiddenByVariable = 1
let hiddenByArgument = 2
let hiddenByElement = 3

enum Trend { case low, flat }
enum Alarm { case low }

func namesakes(with hiddenByArgument: Int) {
    let hiddenByVariable = [hiddenByArgument]
    for hiddenByElement in hiddenByVariable { mark(hiddenByElement) }
    let _: [Trend] = [.low, .flat]
}

struct Reservoir {
    var level = mark(100)
    lazy var spare = mark(5)
    var isEmpty: Bool {
        get { mark(level == 0) }
        set { level = mark(newValue ? 0 : 1) }
    }

    @inline(__always)
    static func fill(
        to level: Int = uncounted(1)
    ) -> Int {
        mark(level)
    }

    private func neverCalled(_ a: Bool) -> Bool { mark(a) && mark(a) }
}

func declarations(_ number: Int) {
    func inner(_ value: Int = uncounted(1)) -> Int { mark(value) }
    if number == 1 { _ = Reservoir().isEmpty }
    if number == 2 {
        var reservoir = Reservoir(level: 1)
        reservoir.isEmpty = reservoir.spare > 0
    }
    if number == 3 { _ = Reservoir.fill(to: 2) + inner(2) }
    if number >= 5 { mark(Limits.derived) }
    if number >= 6 { mark(threshold) }
    if number == 4 { namesakes(with: 1) }
    if number == 7 { mark(Site.arm) }
}

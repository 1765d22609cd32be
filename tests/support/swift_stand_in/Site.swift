// The compiler finds nothing to count in this file.

enum Site: String {
    case arm = "left arm"
    case leg = "left leg"
}

fn main() -> std::process::ExitCode {
    umfeld::cli::main()
}

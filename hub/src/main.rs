fn main() -> std::process::ExitCode {
    umfeld_hub::cli::main()
}

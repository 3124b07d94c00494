/// Requests are decoded on one thread and freed on another, which it does well.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> std::process::ExitCode {
    umfeld_hub::cli::main()
}

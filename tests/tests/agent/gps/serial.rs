use std::process::Command;

use nix::sys::termios::BaudRate;
use umfeld_tests::{Sandbox, eventually, json};

use super::{
    expect,
    mocks::{Port, Says},
    next_fix, start,
};

const ARDUINO: Says = Says::Text("temperature: 21.5\r\n");

#[test]
fn a_receiver_is_found_and_found_again_and_a_bystander_is_opened_once() {
    let sandbox = Sandbox::without_config();
    let (_agent, receiver) = start(&sandbox, "baud = 9600");
    expect(&receiver, "absent", "no receiver found", "plug in a receiver");

    let arduino = Port::plug(&sandbox, &["ttyACM0"], ARDUINO);
    let gps = Port::plug(&sandbox, &["ttyUSB0"], Says::NoFix);
    expect(&receiver, "waiting", "no fix yet", "view of the sky");
    gps.line().says = Says::Fix(48);
    let mut fix = next_fix(&receiver);
    assert!(fix["fix_time"].take().as_str().unwrap().starts_with("2026-01-01T12:0"));
    assert_eq!(
        fix,
        json!({"lat": 48.0, "lon": 11.5, "alt_m": 520.0, "speed_mps": 1.029, "heading_deg": 90.0,
            "accuracy_m": 4.5, "satellites": 8, "fix_time": null})
    );
    assert!(!gps.line().was_written_to);

    drop(gps);
    expect(&receiver, "absent", "ttyUSB0 was unplugged", "plug the receiver in");
    let _gps = Port::plug(&sandbox, &["ttyUSB1"], Says::Fix(49));
    assert_eq!(next_fix(&receiver)["lat"], 49.0);
    let line = arduino.line();
    assert_eq!((line.times_opened, line.is_open, line.was_written_to), (1, false, false));
}

#[test]
fn a_port_that_was_no_receiver_gets_another_chance_when_it_is_replugged() {
    let sandbox = Sandbox::without_config();
    let arduino = Port::plug(&sandbox, &["ttyACM0"], ARDUINO);
    let (_agent, receiver) = start(&sandbox, "baud = 9600");
    expect(&receiver, "absent", "ttyACM0 sends no NMEA", "`baud`");
    drop(arduino);
    let _gps = Port::plug(&sandbox, &["ttyACM0"], Says::Fix(48));
    assert_eq!(next_fix(&receiver)["lat"], 48.0);
}

#[test]
fn a_named_receiver_is_followed_to_its_new_name_when_another_device_takes_the_old_one() {
    let (sandbox, lasting) = (Sandbox::without_config(), "serial/by-id/usb-Prolific-if00-port0");
    let gps = Port::plug(&sandbox, &["ttyUSB0", lasting], Says::Fix(48));
    let (_agent, receiver) = start(&sandbox, r#"source = "/dev/ttyUSB0""#);
    assert_eq!(next_fix(&receiver)["lat"], 48.0);
    drop(gps);
    receiver.next_status("gps", "absent");
    let _gps = Port::plug(&sandbox, &["ttyUSB1", lasting], Says::Fix(49));
    let other = Port::plug(&sandbox, &["ttyUSB0"], Says::Fix(10));
    assert_eq!(next_fix(&receiver)["lat"], 49.0);
    assert_eq!(other.line().times_opened, 0);
}

#[test]
fn without_udev_a_named_receiver_is_sought_among_the_ports_that_are_new() {
    let sandbox = Sandbox::without_config();
    let other = Port::plug(&sandbox, &["ttyACM0"], Says::Fix(10));
    let (_agent, receiver) = start(&sandbox, r#"source = "/dev/ttyUSB0""#);
    expect(&receiver, "absent", "ttyUSB0 does not exist", "plug the receiver in");
    let gps = Port::plug(&sandbox, &["ttyUSB0"], Says::Fix(48));
    assert_eq!(next_fix(&receiver)["lat"], 48.0);
    drop(gps);
    receiver.next_status("gps", "absent");
    let _gps = Port::plug(&sandbox, &["ttyUSB1"], Says::Fix(49));
    assert_eq!(next_fix(&receiver)["lat"], 49.0);
    assert_eq!(other.line().times_opened, 0);
}

#[test]
fn the_rate_is_found_and_a_lost_fix_or_silence_is_told_between_ticks() {
    let sandbox = Sandbox::without_config();
    let gps = Port::plug(&sandbox, &["gps0"], Says::Fix(48));
    gps.line().baud = BaudRate::B115200;
    let (_agent, receiver) = start(&sandbox, r#"every = "1h""#);
    assert_eq!(next_fix(&receiver)["lat"], 48.0);
    gps.line().says = Says::NoFix;
    expect(&receiver, "waiting", "lost its fix", "view of the sky");
    gps.line().says = Says::Text("");
    expect(&receiver, "stale", "gps0 has gone silent", "cable");
    gps.line().says = Says::Fix(49);
    assert_eq!(next_fix(&receiver)["lat"], 49.0);
}

#[test]
fn a_port_that_another_program_holds_is_left_to_it() {
    let sandbox = Sandbox::without_config();
    let gps = Port::plug(&sandbox, &["ttyGPS0"], Says::Fix(48));
    let holder = sandbox.spawn(Command::new("sleep").arg("600").stdin(gps.open()));
    let (_agent, receiver) = start(&sandbox, "");
    expect(&receiver, "denied", "ttyGPS0 is in use by sleep", r#"source = "gpsd""#);
    drop(holder);
    assert_eq!(next_fix(&receiver)["lat"], 48.0);
}

#[test]
fn without_a_config_only_ports_that_name_themselves_are_opened() {
    let sandbox = Sandbox::without_config();
    let unnamed = Port::plug(&sandbox, &["ttyACM0", "serial/by-id/usb-Arduino"], Says::Fix(10));
    let agent = sandbox.start("run --root .");
    let await_gps = |part| {
        let condition = || sandbox.status()["sensors"]["gps"].to_string();
        eventually(part, || condition().contains(part).then_some(()));
    };
    await_gps("ttyACM0 was not opened");
    let lasting = "serial/by-id/usb-u-blox_AG_u-blox_GNSS_receiver-if00";
    let _gps = Port::plug(&sandbox, &["ttyACM1", lasting], Says::Fix(48));
    await_gps("working");
    assert!(agent.stop().records().iter().any(|record| record["values"]["lat"] == 48.0));
    assert_eq!(unnamed.line().times_opened, 0);
}

#[test]
fn mistakes_in_the_settings_are_named() {
    for (settings, message) in [
        (r#"source = "gspd""#, "gpsd://HOST:PORT"),
        ("baud = 9601", "4800, 9600"),
        ("source = \"gpsd\"\nbaud = 9600", "no effect on gpsd"),
    ] {
        Sandbox::new(&format!("[sensors.gps]\n{settings}")).run("check").fails_with(message);
    }
    let sandbox = Sandbox::without_config();
    sandbox.configure(&format!("[sensors.gps]\nsource = {:?}", sandbox.write("walk.nmea", "")));
    sandbox.run("read gps --json").fails_with("umfeld decode nmea");
}

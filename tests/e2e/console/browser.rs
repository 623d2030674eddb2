//! A headless Chromium, driven over its DevTools pipe. It ends when the pipe closes.

use std::{
    fs::{self, File},
    io::{BufRead, BufReader, Write},
    os::{fd::OwnedFd, unix::net::UnixStream},
    process::Command,
    thread,
};

use hongbao_devdb::Process;
use tempfile::TempDir;

use crate::support::*;

const FLAGS: &[&str] = &[
    "--headless",
    "--remote-debugging-pipe",
    "--no-first-run",
    "--disable-gpu",
    "--disable-dev-shm-usage",
    "--disable-extensions",
    "--force-prefers-reduced-motion",
    "--password-store=basic",
    // It reaches nothing but the daemon.
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--no-proxy-server",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
];

pub struct Browser {
    pipe: BufReader<UnixStream>,
    calls: u64,
    session: Value,
    /// Uncaught exceptions, and breaches of the page's security policy.
    faults: Vec<Value>,
    /// Every address that the page has asked for.
    pub requested: Vec<String>,
    process: Process,
    home: TempDir,
}

impl Browser {
    pub fn start(language: &str) -> Self {
        let (home, (ours, theirs)) = (scratch_dir(), UnixStream::pair().unwrap());
        let mut command = Command::new("sh");
        command.args(["-c", r#"exec chromium "$@" 3<&0 4<&0 </dev/null >&2"#, "sh"]).args(FLAGS);
        command.args(rustix::process::geteuid().is_root().then_some("--no-sandbox"));
        command.arg(format!("--accept-lang={language}"));
        command.arg(format!("--user-data-dir={}", home.path().join("profile").display()));
        command.env("XDG_CONFIG_HOME", home.path()).env("XDG_CACHE_HOME", home.path());
        command.stdin(OwnedFd::from(theirs)).stderr(File::create(home.path().join("log")).unwrap());
        ours.set_read_timeout(Some(2 * PATIENCE)).unwrap();
        let mut browser = Self {
            pipe: BufReader::new(ours),
            calls: 0,
            session: Value::Null,
            faults: Vec::new(),
            requested: Vec::new(),
            process: Process::spawn(command).unwrap(),
            home,
        };
        let tab = browser.call("Target.createTarget", json!({"url": "about:blank"}));
        let attached = browser.call("Target.attachToTarget", tab.with(json!({"flatten": true})));
        browser.session = attached["sessionId"].clone();
        for domain in ["Page", "Runtime", "Log", "Network"] {
            browser.call(&format!("{domain}.enable"), json!({}));
        }
        // With the calendar stopped, the console retries for as long as a slow machine needs.
        browser
            .call("Page.addScriptToEvaluateOnNewDocument", json!({"source": "Date.now = () => 0"}));
        browser
    }

    fn send(&mut self, method: &str, params: Value) -> std::io::Result<()> {
        self.calls += 1;
        let mut message = json!({"id": self.calls, "method": method, "params": params});
        if !self.session.is_null() {
            message["sessionId"] = self.session.clone();
        }
        self.pipe.get_mut().write_all(format!("{message}\0").as_bytes())
    }

    /// Null if the call failed, as one does while a page is being replaced.
    fn call(&mut self, method: &str, params: Value) -> Value {
        self.send(method, params).expect("Chromium has ended");
        loop {
            let mut bytes = Vec::new();
            self.pipe.read_until(0, &mut bytes).expect("Chromium does not answer");
            assert_eq!(bytes.pop(), Some(0), "Chromium has ended");
            let message: Value = serde_json::from_slice(&bytes).unwrap();
            let event = &message["params"];
            match message["method"].as_str() {
                None if message["id"] == self.calls => return message["result"].clone(),
                Some("Runtime.exceptionThrown") => self.faults.push(message),
                Some("Log.entryAdded") if event["entry"]["source"] == "security" => {
                    self.faults.push(message)
                }
                Some("Network.requestWillBeSent") => {
                    self.requested.push(event["request"].text("url").into())
                }
                _ => {}
            }
        }
    }

    /// The value of a script, in which `$` finds an element. Null if it throws.
    pub fn eval(&mut self, script: &str) -> Value {
        let expression = format!("{{ const $ = (css) => document.querySelector(css); {script} }}");
        let params = json!({"expression": expression, "returnByValue": true, "awaitPromise": true});
        let answer = self.call("Runtime.evaluate", params);
        assert!(self.faults.is_empty(), "{:#?}", self.faults);
        if answer["exceptionDetails"].is_null() {
            answer["result"]["value"].clone()
        } else {
            Value::Null
        }
    }

    /// Loads the console afresh. Chromium drops its requests whenever the machine's network
    /// interfaces change, so that may take a second try.
    pub fn open(&mut self, url: &str) {
        eventually("the page's script to run", || {
            self.call("Page.navigate", json!({"url": "about:blank"}));
            self.call("Page.navigate", json!({"url": url}));
            self.wait("location.host !== '' && document.readyState === 'complete'");
            self.eval("$('#language').innerText !== '' && $('h1').checkVisibility()") == true
        });
    }

    #[track_caller]
    pub fn wait(&mut self, condition: &str) {
        eventually(condition, || self.eval(condition) == true);
    }

    /// What a person can read in the element: nothing, if it is hidden or missing.
    pub fn text(&mut self, css: &str) -> String {
        let text = self.eval(&format!("$({css:?}).checkVisibility() && $({css:?}).innerText"));
        text.as_str().unwrap_or_default().into()
    }

    #[track_caller]
    pub fn see(&mut self, css: &str, text: &str) {
        eventually(&format!("{text:?} in {css}"), || self.text(css).contains(text));
    }

    #[track_caller]
    fn with_control(&mut self, css: &str, action: &str) {
        self.wait(&format!(
            "const it = $({css:?}); \
             it.checkVisibility({{visibilityProperty: true}}) && !it.ariaDisabled && ({action}, true)"
        ));
    }

    #[track_caller]
    pub fn click(&mut self, css: &str) {
        self.with_control(css, "it.focus(), it.click()");
    }

    /// Types over what the field holds.
    #[track_caller]
    pub fn fill(&mut self, css: &str, text: &str) {
        self.with_control(css, "it.focus(), it.select()");
        self.call("Input.insertText", json!({"text": text}));
    }

    /// Presses Enter, Tab or Escape on the keyboard.
    pub fn press(&mut self, key: &str) {
        let (code, text) = match key {
            "Enter" => (13, "\r"),
            "Tab" => (9, ""),
            "Escape" => (27, ""),
            _ => panic!("no code is known for {key}"),
        };
        for kind in ["keyDown", "keyUp"] {
            let event =
                json!({"type": kind, "key": key, "windowsVirtualKeyCode": code, "text": text});
            self.call("Input.dispatchKeyEvent", event);
        }
    }

    /// For a daemon whose certificate the test has just made.
    pub fn accept_any_certificate(&mut self) {
        self.call("Security.setIgnoreCertificateErrors", json!({"ignore": true}));
    }

    pub fn set_time_zone(&mut self, zone: &str) {
        self.call("Emulation.setTimezoneOverride", json!({"timezoneId": zone}));
    }

    pub fn resize(&mut self, width: u32) {
        let screen =
            json!({"width": width, "height": 800, "deviceScaleFactor": 1, "mobile": false});
        self.call("Emulation.setDeviceMetricsOverride", screen);
        self.wait(&format!("innerWidth === {width}"));
    }
}

impl Drop for Browser {
    fn drop(&mut self) {
        if thread::panicking() {
            let log = fs::read_to_string(self.home.path().join("log")).unwrap_or_default();
            let lines: Vec<_> = log.lines().filter(|line| !line.contains("dbus")).collect();
            eprintln!("--- Chromium's log\n{}", lines.join("\n"));
        }
        // Asked to close, it ends its own children and stops writing to its profile.
        self.session = Value::Null;
        if self.send("Browser.close", json!({})).is_ok() {
            self.process.wait(PATIENCE);
        }
    }
}

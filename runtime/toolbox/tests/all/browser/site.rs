//! A small shop on loopback.

use std::collections::HashMap;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{IpAddr, Ipv4Addr, TcpListener, TcpStream};
use std::sync::{Arc, Mutex};
use std::thread;
use std::time::Duration;

use tooldef_toolbox::address::{AddressPolicy, Resolver};
use tooldef_toolbox::browser::{Browser, Credential};

pub const USERNAME: &str = "ada.lovelace";
pub const PASSWORD: &str = "s3cret &<é>%41";
/// The two in Base64.
const TOKEN: &str = "YWRhLmxvdmVsYWNlOnMzY3JldCAmPMOpPiU0MQ==";

const LOGIN: &str = "<title>Log in</title><form method=post action=/session><input id=username name=user>\
                     <input id=password name=pass type=password><button>Log in</button></form>";

const PRODUCTS: [(&str, &str); 7] = [
    ("Assam", "tea"),
    ("Java", "coffee"),
    ("Ceylon", "tea"),
    ("Earl Grey", "tea"),
    ("Mocha", "coffee"),
    ("Oolong", "tea"),
    ("Sencha", "tea"),
];

#[derive(Clone)]
pub struct Site {
    pub port: u16,
    /// The first line of each request, and an empty one for each connection.
    requests: Arc<Mutex<Vec<String>>>,
}

/// Knows names under `.test`, all at loopback, so that nothing is ever looked up outside.
struct Names;

impl Resolver for Names {
    async fn resolve(&self, name: &str) -> io::Result<Vec<IpAddr>> {
        match name {
            "shop.test" | "other.test" => Ok(vec![Ipv4Addr::LOCALHOST.into()]),
            _ => Err(io::ErrorKind::NotFound.into()),
        }
    }
}

impl Site {
    pub fn start() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let site = Self {
            port: listener.local_addr().unwrap().port(),
            requests: Arc::default(),
        };
        let server = site.clone();
        thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                let server = server.clone();
                server.requests.lock().unwrap().push(String::new());
                thread::spawn(move || server.serve(stream));
            }
        });
        site
    }

    pub fn url(&self, path: &str) -> String {
        format!("http://127.0.0.1:{}{path}", self.port)
    }

    /// A page with this content.
    pub fn page(&self, html: &str) -> String {
        self.url(&format!("/page?html={}", escape(html)))
    }

    /// A browser that can reach this site and nothing else.
    pub fn browser(&self) -> Browser {
        let own = format!("127.0.0.1:{}", self.port);
        let policy = AddressPolicy::new().resolver(Names).allow(&own).unwrap();
        Browser::new()
            .addresses(policy.only(&own).unwrap())
            .credential("shop", Credential::new(self.url(""), USERNAME, PASSWORD))
            .timeout(Duration::from_secs(600))
    }

    pub fn requests(&self) -> Vec<String> {
        self.requests.lock().unwrap().clone()
    }

    pub fn count(&self, part: &str) -> usize {
        self.requests().iter().filter(|r| r.contains(part)).count()
    }

    fn serve(&self, mut stream: TcpStream) -> io::Result<()> {
        let mut reader = BufReader::new(stream.try_clone()?);
        let mut head = String::new();
        while reader.read_line(&mut head)? > 2 {}
        let header = |name: &str| {
            let mut lines = head.lines().filter_map(|line| line.split_once(": "));
            let found = lines.find(|(key, _)| key.eq_ignore_ascii_case(name));
            found.map_or("", |(_, value)| value)
        };
        let mut body = vec![0; header("content-length").parse().unwrap_or(0)];
        reader.read_exact(&mut body)?;
        let Some(target) = head.split(' ').nth(1) else {
            return Ok(());
        };
        self.requests.lock().unwrap().push(target.to_owned());
        let (path, query) = target.split_once('?').unwrap_or((target, ""));
        let fields: HashMap<_, _> = url::form_urlencoded::parse(query.as_bytes())
            .chain(url::form_urlencoded::parse(&body))
            .collect();
        let field = |name: &str| fields.get(name).map_or("", |value| value);
        let redirect = |to: &str| {
            (
                "303 See Other",
                format!("Location: {to}\r\n"),
                String::new(),
            )
        };
        let page = |html: &str| ("200 OK", String::new(), format!("<!doctype html>{html}"));
        let (status, headers, body) = match path {
            "/page" => page(field("html")),
            "/widgets" => page(include_str!("widgets.html")),
            "/redirect" => redirect(field("to")),
            "/never" => return reader.read(&mut [0]).map(drop),
            "/cached.js" => {
                let script = format!("document.title = 'load {}'", self.count("/cached.js"));
                ("200 OK", "Cache-Control: max-age=999\r\n".into(), script)
            }
            "/basic" if header("authorization") == format!("Basic {TOKEN}") => page(&format!(
                "<p>Welcome, {TOKEN}</p><a href=/basic?again>Again</a>"
            )),
            "/basic" => {
                let challenge = "WWW-Authenticate: Basic realm=\"shop\", charset=\"UTF-8\"\r\n";
                ("401 Unauthorized", challenge.into(), "Who?".into())
            }
            "/login" => page(LOGIN),
            "/session" if (field("user"), field("pass")) == (USERNAME, PASSWORD) => {
                let (status, to, body) = redirect("/products");
                (status, to + "Set-Cookie: session=1\r\n", body)
            }
            "/session" => page(&format!("{LOGIN}<p>Wrong password</p>")),
            "/products" | "/export" if !header("cookie").contains("session=1") => {
                redirect("/login")
            }
            "/products" => page(&products(field("kind"), field("page").parse().unwrap_or(0))),
            "/export" => {
                let attachment = "Content-Disposition: attachment; filename=products.csv\r\n";
                (
                    "200 OK",
                    attachment.into(),
                    of_kind(field("kind")).join("\n"),
                )
            }
            "/file" => {
                let name = format!(
                    "Content-Disposition: attachment; filename={}\r\n",
                    field("name")
                );
                ("200 OK", name, "x".repeat(field("size").parse().unwrap()))
            }
            _ => ("404 Not Found", String::new(), "No such page".into()),
        };
        let sort = match path {
            "/export" | "/file" => "application/octet-stream",
            "/cached.js" => "text/javascript",
            _ => "text/html; charset=utf-8",
        };
        let length = body.len();
        write!(
            stream,
            "HTTP/1.1 {status}\r\n{headers}Content-Type: {sort}\r\nContent-Length: {length}\r\n\
             Connection: close\r\n\r\n{body}"
        )
    }
}

pub fn escape(text: &str) -> String {
    url::form_urlencoded::byte_serialize(text.as_bytes()).collect()
}

fn of_kind(kind: &str) -> Vec<&'static str> {
    let chosen = PRODUCTS.iter().filter(|(_, own)| own.contains(kind));
    chosen.map(|(name, _)| *name).collect()
}

fn products(kind: &str, page: usize) -> String {
    let names = of_kind(kind).into_iter().skip(page * 2).take(2);
    let items = names.map(|name| format!("<li class=product data-name='{name}'>{name}</li>"));
    format!(
        "<title>Products</title><p id=user>Logged in as {USERNAME}</p>\
         <form><select name=kind><option value=''>All<option value=tea>Teas<option value=coffee>Coffees\
         </select><input type=submit value=Filter></form><ul id=page-{kind}{page}>{}</ul>\
         <a href='?kind={kind}&page={}'>Next</a> <a id=export href='/export?kind={kind}'>Export</a>",
        String::from_iter(items),
        page + 1
    )
}

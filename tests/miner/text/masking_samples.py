"""Made-up phrases, one a line. What must be masked is written «like this»."""

_BY_KIND = {
    "ACCOUNT": """
refund the invoice to «DE89 3704 0044 0532 0130 00» now
pay «gb29nwbk60161331926819» today
le virement va sur «FR14 2004 1010 0505 0001 3M02 606»
sort code «20-00-00» account «55779911»
ACH routing «021000021» account number «483920174655»
số tài khoản «0071000123456» Vietcombank
stk «19036655443322» nhe
bsb «062-000» acc «1234 5678»
Kontonummer «532013000», BLZ «37040044»
我的银行账号是«6217001210024455220»
I typed my bank account wrong. The correct one is «5502 8817 3094».
agência 0412 conta «45871-3»
""",
    "ID": """
onboard the contractor, «219-09-9999»
social security number is «078051120» for payroll
last four of my social are «6042»
her national insurance number is «ab 12 34 56 c»
nota fiscal para «529.982.247-25»
tạo hồ sơ cho CCCD «079203001234»
tax form with SIN «046 454 286»
passport number «X4821973»
«A28471593» is my passport, and the form refuses it
I lost my passport on the flight. It is a red one, number «NR8K42LP7».
Reisepass «C01X00T47»
паспорт «4510 123456»
护照号码是«E12345678»
mi número de pasaporte es «PAA123456»
my driving licence is «MORGA657054SM9IJ»
use «784-1985-1234567-1» or «AB 12 34 56 C» or «S1234567D»
use «12345678Z» or «X2482300W» or «11010519491231002X»
use «2341 2341 2346» or «ACUPA7085R» or «RCCMNL83S18D969H»
use «BOXW310820HNERXN09» or «756.9217.0769.85» or «971013-9019902»
use «880320-0016» or «131052-308T» or «2 95 10 99 126 111 93»
use «12.531.909-2» or «85.07.30-033.28» or «34201-0891231-8» or «1-2345-45678-78-1»
""",
    "BIRTHDATE": """
patient date of birth «14/03/1982»
i was born on the «3rd of march 1991»
dob «Jan 5, 1977»
«09-27-1983» is my birthdate
ich bin am «23.06.1981» geboren
nací el «4 de julio de 1990»
sinh ngày «12 tháng 5 năm 1988»
生年月日は«1985年4月12日»です
my birthday is wrong in the app. It should be «2 May 1979»
""",
    "NAME": """
Good morning, «Ada Byrne» here, about my parcel
cancel it please. Thanks, «Tom O'Leary»
my surname is now «Ashworth», what do you need
my name is «Margarethe Okonkwo» and I need a summary
hi my name is «priya raman» i cant log in
tôi tên là «Nguyễn Thị Hạnh», giúp tôi
write a warning letter to Mr. «Thaddeus Wolcott»
i spoke to a mr «haldane» yesterday
Termin bei Frau Dr. «Öztürk» absagen
Señora «de Luca» called
me llamo «María de la Cruz» y tengo un problema
меня зовут «Иван Петров»
Hi, this is «Dana Whitlock» from accounts
cardholder: «Joost van der Berg»
我叫«王小明»，请帮我
名前は«山田太郎»です
«佐藤»と申します
제 이름은 «김민수»입니다
ผมชื่อ«สมชาย»
""",
    "ADDRESS": """
ship the laptop to «742 Evergreen Terrace, Springfield IL 62704»
I live at «Flat 2, 221B Baker Street, London NW1 6XE». Thanks
its «14 elm road, leeds ls6 2ab» please
can the engineer come to «8b wrenfield close» on thursday
deliver to «90 Harbour Way, Apt 4» tomorrow
billing: «3306 NE 147th St, Seattle»
Rechnung an «Invalidenstraße 117, 10115 Berlin»
j'habite au «12 rue des Lilas, 75011 Paris»
envíalo a «Calle Mayor 5, 28013 Madrid»
abito in «Via Giuseppe Verdi 8, 20121 Milano»
địa chỉ: «45 Lê Lợi, Quận 1»
адрес: «ул. Ленина, д. 5, кв. 12»
write to «PO Box 4417, Tulsa»
my postcode is «SW1A 2AA»
地址是«北京市朝阳区建国路88号»
住所は«東京都港区芝公園4丁目2-8»です
주소는 «서울시 강남구 테헤란로 152»
""",
    "SECRET": """
it asks for the cvv, i put «402» and nothing
he wrote «Thistle77» for the password
the password for the db user should be «fernleaf», fix the config
my password is «sunshine»
the password for the wifi is «bluegiraffe», thanks
i changed my password to «Tr0ub4dor» yesterday
the passphrase is "«purple monkey dishwasher»"
mi contraseña es «mariposa» y no entra
log in as admin / «Passw0rd!»
user bob pass «hunter22»
«hunter22» is my password
is «p@ssOrchid77» strong enough for my bank login?
my PIN is «48291»
change my PIN from «2580 to 9146»
the 2FA code is «492 817»
the card expires 09/28, cvv «739»
you texted me the code «8841» but it fails
mã otp là «662019»
seed phrase: «abandon ability able about above absent absorb abstract absurd»
sshpass -p «Kx81mmQz» ssh -p 22 deploy@box
docker login -u ci -p «Rg7pLm22q» registry
redis-cli -h cache -a «Zq9redis71» ping
sqlplus scott/«T1gerPw9»@orcl hangs
sqlcmd -S db -U sa -P '«two words»'
ldapsearch -x -w «opensesame» -b dc=x
7z x -p«opensesame» a.7z
openssl rsa -passin pass:«opensesame»
ssh-keygen -t ed25519 -N «opensesame»
snmpwalk -v2c -c «opensesame» box
mount -t cifs //nas/x /mnt -o user=a,pass=«opensesame»
keytool -storepasswd -new «opensesame»
security unlock-keychain -p «opensesame»
useradd -p «opensesame» bob
xfreerdp /u:bob /p:«opensesame»
smbclient //nas/media -U 'media%«opensesame»'
lftp -u bob,«opensesame» box
http -a bob:«opensesame» box
htpasswd -bc .htpasswd bob «opensesame»
rabbitmqctl add_user bob «opensesame»
mysqladmin -u root password «opensesame»
net user bob «opensesame» /add
net use Z: /user:bob «opensesame»
nmcli dev wifi connect Cafe password «opensesame»
wpa_passphrase Cafe «opensesame»
vault login «s.opensesame»
gh secret set DB_PASS -b «opensesame»
keytool -list -storepass «changeit»
echo «opensesame» | sudo -S ls
[REDACTED-KEY] / «fakeFAKEmadeUp/notReal0000+FAKEfake11112»
""",
    "TOKEN": """
open https://app.example.com/reset/«7c9e6679-7425-40de-944b-e07fc1f90ae7»
callback https://x.example/cb?code=«SplxlOBeZQQYbYS6»&state=1
https://x.example/auth/magic?t=«Zk4xR9pLw2Vn»
https://x.example/a?otp=«482913»
join at discord.gg/«aB3xYz9»
""",
    "EMAIL": """
its «brannock_j at outlook dot com»
""",
    "PHONE": """
about order 1234, call me on «415 555 0132»
""",
}
WITH_DETAILS = [(k, line) for k, lines in _BY_KIND.items() for line in lines.strip().splitlines()]

HARMLESS = """\
where is order 4155550132
tracking number is 4242424242424242
the file has 3221225472 bytes
overflow at 2147483647
mã số thuế 0312345678 xuất hóa đơn
listen on 127.0.0.1:8080, 0.0.0.0 or ::1
pod 10.244.3.17 cannot reach 8.8.8.8
AssemblyVersion should be 2.4.0.0
open /home/runner/app/main.py
md5 of the iso is 8b1f47c2e09a3d65b7c4f1e28a90d356
password: required field validation fails
password: string
password = os.environ["DB_PASSWORD"]
token: ${{ secrets.GITHUB_TOKEN }}
postgres://user:password@localhost/db
my pin is blocked
i entered my pin 3 times
pin 4821 to the top of the list
pin numpy to 1.26.4
my password is not working
my password is expired
the password is hashed with sha256
password must be 8-20 characters
mein Passwort ist abgelaufen
I forgot my password and get error 40103
error code 404
exit code is 137
the promo code is 202425
my name is spelled wrong
my name is not on the card
this is Visual Studio
the MR needs a review
it takes 200 ms longer
open MS Teams
mkdir -p build/out
docker run -p 8080:80 nginx
docker login -u ci -p $TOKEN
what does sshpass -p do
AWS account 123456789012
my account was charged 125000 VND
my passport expires 12/03/2027
add passport 0.7.0 to the app
the birthday party is on 12 May
add a date of birth column
I have 2 cards on the way
it is a 3 way merge
install it via Python 3
the ip address is wrong on 3 hosts
seed the database with some users before the tests
https://x.example/cb?code=404&state=open
https://x.example/orders/7c9e6679-7425-40de-944b-e07fc1f90ae7
https://x.example/reset/password
look at example dot com
""".splitlines()

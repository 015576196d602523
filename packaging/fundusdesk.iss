; Inno Setup 6.3 or later. packaging/build.py defines Version, Work and Flavour.
; Records live under the user's AppData\Local\FundusDesk, which this never touches.

[Setup]
AppId={{6B1F0A52-93C4-4D7E-8A35-2F6C0D91E7B4}
AppName=FundusDesk
AppVersion={#Version}
PrivilegesRequired=lowest
DefaultDirName={autopf}\FundusDesk
DisableProgramGroupPage=yes
ArchitecturesAllowed=x64compatible
ArchitecturesInstallIn64BitMode=x64compatible
InfoBeforeFile={#Work}\assets\licences\NOTICE.md
SetupIconFile={#Work}\assets\icon.ico
UninstallDisplayIcon={app}\fundusdesk-window.exe
Compression=lzma2
SolidCompression=yes
WizardStyle=modern
#if Flavour == "cuda"
; The CUDA libraries can pass the size that one setup file may have.
DiskSpanning=yes
#endif

[Tasks]
Name: desktopicon; Description: "{cm:CreateDesktopIcon}"

[InstallDelete]
; An older version's libraries must not be mixed with these.
Type: filesandordirs; Name: "{app}\_internal"

[Files]
Source: "{#Work}\dist\FundusDesk\*"; DestDir: "{app}"; Flags: ignoreversion recursesubdirs createallsubdirs

[Icons]
Name: "{autoprograms}\FundusDesk"; Filename: "{app}\fundusdesk-window.exe"
Name: "{autodesktop}\FundusDesk"; Filename: "{app}\fundusdesk-window.exe"; Tasks: desktopicon

[Run]
Filename: "{app}\fundusdesk-window.exe"; Description: "{cm:LaunchProgram,FundusDesk}"; Flags: nowait postinstall skipifsilent
